"""The journal: the folder to which the endpoint appends its answers.

    _journal.json                        the format version
    date=2027-01-02/part-*.parquet       the answers of one write, often to several requests
    date=2027-01-02/merged-*.parquet     many such files, merged by compaction

A row's key is its `request_id` and `source_row`. A client's retry or an unfinished compaction can
leave a row in two files. Readers keep the latest, so no step needs a lock.
"""

import json
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, date, datetime
from time import monotonic

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.results.parquet import write_part
from masm_ray.results.schema import HIERARCHY_SCHEMA, MULTI_LABEL_SCHEMA, RESULT_SCHEMA, with_column
from masm_ray.results.selection import Selection
from masm_ray.results.superseded import KEY_COLUMNS, superseded_rows
from masm_ray.storage import Location, MissingFileError, StoredFile
from masm_ray.storage.drafts import UNFINISHED_PREFIX

FORMAT_VERSION = 2
SCHEMA = pa.schema(
    [
        *RESULT_SCHEMA,
        ("classifier", pa.string()),
        ("time", pa.timestamp("us", "UTC")),
        ("request_id", pa.string()),
        ("idempotency_key", pa.string()),
        ("text", pa.string()),
        # Format 1 lacks these. They are written for every classifier, since DuckDB fails on a
        # file that lacks a column of an earlier one.
        *MULTI_LABEL_SCHEMA,
        *HIERARCHY_SCHEMA,
    ]
)
_PATH = re.compile(r"date=\d{4}-\d\d-\d\d/(part|merged)-\d+-[0-9a-f]{16}\.parquet")
# What the endpoint keeps beside its answers. Replicas that start together see each other's marker.
_OURS = ("_journal", "_classifiers/", "_corrections/", "_lineages/", "_uploads/", ".")
_SECONDS_BETWEEN_MARKER_CHECKS = 1.0
_BIG_ENOUGH_BYTES = 32 << 20
_BYTES_PER_MERGE = 256 << 20  # in memory
_SMALL_BYTES = 1 << 20
_FILES_AT_ONCE = 16
_FILES_PER_BATCH, _BYTES_PER_BATCH = 256, 16 << 20


class Journal:
    def __init__(self, location: Location) -> None:
        self.location = location
        self._marker = location / "_journal.json"
        self._marker_seen = 0.0

    def exists(self) -> bool:
        try:
            version = json.loads(self._marker.read_bytes())["format_version"]
        except MissingFileError:
            return bool(self._files())  # The folder was emptied while the endpoint wrote to it.
        except ValueError, KeyError, TypeError:
            raise MasmError(f"{self._marker} is damaged.") from None
        if version > FORMAT_VERSION:
            raise MasmError(f"{self.location} is from a newer masm-ray: upgrade to use it.")
        return True

    def open(self) -> None:
        """Start a journal in a new or empty folder, or continue one. It must be writable."""
        if not self.exists():
            files = (file.location for file in self.location.list_files())
            finished = (file for file in files if not file.name.startswith(UNFINISHED_PREFIX))
            if not all(file.relative_to(self.location).startswith(_OURS) for file in finished):
                raise MasmError(
                    f"{self.location} holds other files: choose a new or empty folder for answers."
                )
        self._write_marker()
        self.location.remove_abandoned_drafts(recursive=True)

    def append(self, rows: list[dict[str, object]]) -> None:
        """Store the rows durably, stamped with the time."""
        now = datetime.now(UTC)
        table = pa.Table.from_pylist(rows, SCHEMA)
        times = pa.repeat(pa.scalar(now, SCHEMA.field("time").type), len(table))
        self._write(with_column(table, "time", times), "part", now)
        if monotonic() > self._marker_seen + _SECONDS_BETWEEN_MARKER_CHECKS:
            with suppress(MasmError):  # The rows are safe, and readable without it.
                self._marker_seen = monotonic()
                if not self._marker.as_file():
                    self._write_marker()

    def read(
        self, columns: Sequence[str] | None = None, filter: pc.Expression | None = None
    ) -> pa.Table:
        """Every answer once, in order of time, even while others write and compact."""
        selection = _select(columns, filter, KEY_COLUMNS)
        tables = (table for _, table in self._read_all(selection))
        # The filter comes last, or it could bring back an answer that a retry has replaced.
        rows = _deduplicated([selection.needed.empty_table(), *tables])
        return selection.matching(rows).select(selection.columns)

    def stream(
        self, columns: Sequence[str] | None, filter: pc.Expression | None
    ) -> tuple[Selection, Iterator[pa.Table]]:
        """Every answer once, a few files at a time. The keys are read now, and the rest later."""
        selection = _select(columns, filter)
        counts: list[tuple[StoredFile, int]] = []

        def keys() -> Iterator[pa.Table]:
            for file, table in self._read_all(_select(KEY_COLUMNS)):
                counts.append((file, len(table)))
                yield table

        superseded = superseded_rows(keys())
        to_skip = {
            file: skipped
            for number, (file, rows) in enumerate(counts)
            if len(skipped := superseded.get(number, ())) < rows
        }
        return selection, self._read_in_batches(selection, to_skip)

    def compact(self, day: date | None = None) -> tuple[int, int]:
        """Merge the small files of each day, or of one. Counts the files removed and added."""
        self.location.remove_abandoned_drafts(recursive=True)
        by_day: dict[Location, list[StoredFile]] = {}
        for file in self._files(day):
            if file.size < _BIG_ENOUGH_BYTES:
                by_day.setdefault(file.location.parent, []).append(file)
        removed = added = 0
        for files in by_day.values():
            for group in _groups(_read_each(files, _select())):
                if len(group) > 1:
                    merged = _deduplicated(group.values())
                    self._write(merged, "merged", merged["time"][-1].as_py())
                    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
                        list(threads.map(Location.delete, group))
                    removed, added = removed + len(group), added + 1
        return removed, added

    def _read_all(self, selection: Selection) -> Iterator[tuple[StoredFile, pa.Table]]:
        """Each row at least once."""
        files, seen = self._files(), set[Location]()
        while files:
            seen.update(file.location for file in files)
            yield from _read_each(files, selection)
            # Rows of a file that vanished, or that the listing missed, are in a new merged one.
            merged = (file for file in self._files() if file.location.name.startswith("merged"))
            files = [file for file in merged if file.location not in seen]

    def _read_in_batches(
        self, selection: Selection, to_skip: Mapping[StoredFile, Sequence[int]]
    ) -> Iterator[pa.Table]:
        """The matching rows of these files, but for those at the positions given."""
        for batch in _batches(to_skip):
            tables = []
            for file, rows in _read_each(batch, selection):
                skipped = to_skip[file]
                tables.append(
                    rows.take(np.delete(np.arange(len(rows)), skipped)) if skipped else rows
                )
            if len(tables) < len(batch):
                raise MasmError(
                    f"A compaction merged the answers in {self.location} while they were being "
                    "read, so the rows read so far are incomplete: start again."
                )
            yield selection.matching(pa.concat_tables(tables))

    def _write_marker(self) -> None:
        self._marker.write_bytes(json.dumps({"format_version": FORMAT_VERSION}).encode())

    def _write(self, table: pa.Table, kind: str, time: datetime) -> None:
        name = f"date={time:%Y-%m-%d}/{kind}-{time:%H%M%S%f}-{secrets.token_hex(8)}.parquet"
        # In a small file, dictionaries and statistics cost more than they save.
        big = kind == "merged"
        options = {"use_dictionary": big, "write_statistics": big, "store_schema": big}
        write_part(self.location / name, table, **options)

    def _files(self, day: date | None = None) -> list[StoredFile]:
        listed = (self.location / f"date={day}" if day else self.location).list_files()
        return [f for f in listed if _PATH.fullmatch(f.location.relative_to(self.location))]


def _select(
    columns: Sequence[str] | None = None,
    filter: pc.Expression | None = None,
    keys: Sequence[str] = (),
) -> Selection:
    return Selection.of(SCHEMA, SCHEMA.names if columns is None else columns, filter, keys)


def _read_each(
    files: list[StoredFile], selection: Selection
) -> Iterator[tuple[StoredFile, pa.Table]]:
    """Read the files in parallel, skipping any that a compaction has removed."""

    def read(file: StoredFile) -> tuple[StoredFile, pa.Table] | None:
        with suppress(MissingFileError):
            return file, selection.read(file.location, file.size < _SMALL_BYTES)
        return None

    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
        for batch in _batches(files):
            yield from filter(None, threads.map(read, batch))


def _batches(files: Iterable[StoredFile]) -> Iterator[list[StoredFile]]:
    """As many files as are worth reading at once: many small ones, or a single large one."""
    batch, size = [], 0
    for file in files:
        batch.append(file)
        size += file.size
        if size >= _BYTES_PER_BATCH or len(batch) == _FILES_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _groups(parts: Iterable[tuple[StoredFile, pa.Table]]) -> Iterator[dict[Location, pa.Table]]:
    group, size = {}, 0
    for file, table in parts:
        group[file.location] = table
        size += table.nbytes + 20_000  # a small table is mostly overhead
        if size >= _BYTES_PER_MERGE:
            yield group
            group, size = {}, 0
    yield group


def _deduplicated(tables: Iterable[pa.Table]) -> pa.Table:
    order = [(name, "ascending") for name in ("time", "request_id", "source_row")]
    rows = pa.concat_tables(tables).sort_by(order)
    places = rows.select(["request_id", "source_row"]).append_column("at", [np.arange(len(rows))])
    latest = places.group_by(["request_id", "source_row"]).aggregate([("at", "max")])
    return rows.take(np.sort(latest["at_max"].to_numpy()))
