"""The endpoint's folder of answers, which only grows.

    _journal.json                        the format version
    date=2027-01-02/part-*.parquet       one group commit each
    date=2027-01-02/merged-*.parquet     what compaction made of many

A row is named by its `request_id` and `source_row`. A client's retry, or a compaction that has not
finished, can leave a row in two files; the latest counts. So no step needs a lock.
"""

import json
import re
import secrets
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, date, datetime
from time import monotonic

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from masm_ray.errors import MasmError
from masm_ray.results.parquet import read_part
from masm_ray.results.schema import RESULT_SCHEMA
from masm_ray.storage import Location, MissingFileError, StoredFile
from masm_ray.storage.drafts import UNFINISHED_PREFIX

FORMAT_VERSION = 1
SCHEMA = pa.schema(
    [
        *RESULT_SCHEMA,
        ("classifier", pa.string()),
        ("time", pa.timestamp("us", "UTC")),
        ("request_id", pa.string()),
        ("idempotency_key", pa.string()),
        ("text", pa.string()),
    ]
)
_PATH = re.compile(r"date=\d{4}-\d\d-\d\d/(part|merged)-\d+-[0-9a-f]{16}\.parquet")
# What the endpoint keeps beside its answers. Replicas that start together see each other's marker.
_OURS = ("_journal", "_classifiers/", "_corrections/", ".")
_SECONDS_BETWEEN_LOOKS = 1.0
_BIG_ENOUGH_BYTES = 32 << 20
_BYTES_PER_MERGE = 256 << 20  # in memory
_FILES_AT_ONCE = 16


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
        except (ValueError, KeyError, TypeError):
            raise MasmError(f"{self._marker} is damaged.") from None
        if version > FORMAT_VERSION:
            raise MasmError(f"{self.location} is from a newer masm-ray: upgrade to use it.")
        return True

    def open(self) -> None:
        """Take a new or empty folder, or go on in our own. Writing shows that we can."""
        if not self.exists():
            names = (
                file.location.relative_to(self.location) for file in self.location.list_files()
            )
            if not all(name.startswith(_OURS) or _is_draft(name) for name in names):
                raise MasmError(
                    f"{self.location} holds other files: choose a new or empty folder for answers."
                )
        self._mark()
        self.location.remove_abandoned_drafts(recursive=True)

    def append(self, rows: list[dict[str, object]]) -> None:
        """Store the rows durably, stamped with the time."""
        now = datetime.now(UTC)
        table = pa.Table.from_pylist(rows, SCHEMA)
        times = pa.repeat(pa.scalar(now, SCHEMA.field("time").type), len(table))
        self._write(table.set_column(SCHEMA.get_field_index("time"), "time", times), "part", now)
        if monotonic() > self._marker_seen + _SECONDS_BETWEEN_LOOKS:
            with suppress(MasmError):  # The rows are safe, and readable without it.
                self._marker_seen = monotonic()
                if not self._marker.as_file():
                    self._mark()

    def read(self) -> pa.Table:
        """Every answer once, in order of time, even while others write and compact."""
        tables, seen = [SCHEMA.empty_table()], set[Location]()
        files = self._files()
        while files:
            seen.update(file.location for file in files)
            tables += [table for _, table in _read_each(files)]
            # Rows of a file that vanished, or that the listing missed, are in a new merged one.
            merged = (file for file in self._files() if file.location.name.startswith("merged"))
            files = [file for file in merged if file.location not in seen]
        return _once_each(tables)

    def compact(self, day: date | None = None) -> tuple[int, int]:
        """Merge each day's small files, or one day's. Returns how many went, and how many came."""
        self.location.remove_abandoned_drafts(recursive=True)
        by_day: dict[Location, list[StoredFile]] = {}
        for file in self._files(day):
            if file.size < _BIG_ENOUGH_BYTES:
                by_day.setdefault(file.location.parent, []).append(file)
        removed = added = 0
        for files in by_day.values():
            for group in _groups(_read_each(files)):
                if len(group) > 1:
                    merged = _once_each(group.values())
                    self._write(merged, "merged", merged["time"][-1].as_py())
                    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
                        list(threads.map(Location.delete, group))
                    removed, added = removed + len(group), added + 1
        return removed, added

    def _mark(self) -> None:
        self._marker.write_bytes(json.dumps({"format_version": FORMAT_VERSION}).encode())

    def _write(self, table: pa.Table, kind: str, time: datetime) -> None:
        name = f"date={time:%Y-%m-%d}/{kind}-{time:%H%M%S%f}-{secrets.token_hex(8)}.parquet"
        content = pa.BufferOutputStream()
        # In a small file, dictionaries and statistics cost more than they save.
        big = kind == "merged"
        pq.write_table(table, content, use_dictionary=big, write_statistics=big, store_schema=big)
        (self.location / name).write_bytes(memoryview(content.getvalue()))

    def _files(self, day: date | None = None) -> list[StoredFile]:
        listed = (self.location / f"date={day}" if day else self.location).list_files()
        return [f for f in listed if _PATH.fullmatch(f.location.relative_to(self.location))]


def _is_draft(name: str) -> bool:
    return name.rpartition("/")[2].startswith(UNFINISHED_PREFIX)


def _read_each(files: list[StoredFile]) -> Iterator[tuple[Location, pa.Table]]:
    """Those that are still there."""

    def read(file: StoredFile) -> tuple[Location, pa.Table] | None:
        with suppress(MissingFileError):
            return file.location, read_part(file.location)
        return None

    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
        for start in range(0, len(files), _FILES_AT_ONCE):
            yield from filter(None, threads.map(read, files[start : start + _FILES_AT_ONCE]))


def _groups(parts: Iterable[tuple[Location, pa.Table]]) -> Iterator[dict[Location, pa.Table]]:
    group, size = {}, 0
    for location, table in parts:
        group[location] = table
        size += table.nbytes + 20_000  # a small table is mostly overhead
        if size >= _BYTES_PER_MERGE:
            yield group
            group, size = {}, 0
    yield group


def _once_each(tables: Iterable[pa.Table]) -> pa.Table:
    order = [(name, "ascending") for name in ("time", "request_id", "source_row")]
    rows = pa.concat_tables(tables).sort_by(order)
    places = rows.select(["request_id", "source_row"]).append_column("at", [np.arange(len(rows))])
    latest = places.group_by(["request_id", "source_row"]).aggregate([("at", "max")])
    return rows.take(np.sort(latest["at_max"].to_numpy()))
