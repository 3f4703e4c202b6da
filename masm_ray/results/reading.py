"""Reading the results in a results folder or in the endpoint's journal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.results.folder import ResultFolder
from masm_ray.results.journal import Journal
from masm_ray.results.manifest import LostManifestError, PartEntry
from masm_ray.results.parquet import open_part_in_place
from masm_ray.results.schema import HIERARCHY_SCHEMA, MULTI_LABEL_SCHEMA, STORED_SCHEMA
from masm_ray.results.selection import Selection, UnknownColumnError
from masm_ray.storage import Location, MissingFileError, Pattern

_INPUT_ORDER = ("source_file", "run", "source_row")
# A reader may ask for these even if no part has them.
_ALWAYS_KNOWN = pa.schema([*STORED_SCHEMA, *MULTI_LABEL_SCHEMA, *HIERARCHY_SCHEMA])
_PARTS_AT_ONCE = 16
_PARTS_AHEAD_OF_A_STREAM = 4
_SMALL_PART_ROWS = 20_000


def read_results(
    where: Pattern, columns: Sequence[str] | None = None, filter: pc.Expression | None = None
) -> pa.Table:
    """The results in a folder, local or on S3, as of the last complete run, in input order.

    It is safe to call while another run writes there: it never returns half a run. For the
    endpoint's folder it gives every answer once, in order of time. `filter` may test columns that
    are not among `columns`.
    """
    if (journal := Journal(Location.of(where))).exists():
        return journal.read(columns, filter)
    while True:
        with suppress(_OvertakenError):
            snapshot = _Snapshot(Location.of(where))
            selection = snapshot.select(columns, filter, _INPUT_ORDER)
            parts = snapshot.read(selection, _PARTS_AT_ONCE)
            rows = pa.concat_tables([selection.needed.empty_table(), *parts])
            order = pc.sort_indices(rows, [(name, "ascending") for name in _INPUT_ORDER])
            return rows.select(selection.columns).take(order)


def stream_results(
    where: Pattern, columns: Sequence[str] | None = None, filter: pc.Expression | None = None
) -> Iterator[pa.Table]:
    """The rows of `read_results` in no set order, as one or more tables with the same schema.

    Memory holds only a few parts. The rows are those of the time of this call. If a newer run or a
    compaction removes some before they are read, the iterator raises `MasmError`.
    """
    if (journal := Journal(Location.of(where))).exists():
        return _tidied(*journal.stream(columns, filter))
    while True:
        with suppress(_OvertakenError):
            snapshot = _Snapshot(Location.of(where))
            selection = snapshot.select(columns, filter)
            return _tidied(selection, snapshot.read(selection, _PARTS_AHEAD_OF_A_STREAM))


def _tidied(selection: Selection, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Only the columns asked for, and an empty table only if there is no other."""
    is_empty = True
    for table in filter(len, tables):
        is_empty = False
        yield table.select(selection.columns)
    if is_empty:
        yield selection.needed.empty_table().select(selection.columns)


class _OvertakenError(MasmError):
    pass


class _Snapshot:
    """The parts of a results folder's latest commit. A later run may delete one, but edits none."""

    def __init__(self, location: Location) -> None:
        self._folder = ResultFolder(location)
        manifest = self._folder.latest_manifest()
        if not manifest and self._folder.listing().finished_parts:
            raise LostManifestError(
                f"{location} has lost its index, _manifests/: run masm classify to rebuild it."
            )
        if not manifest:
            raise MasmError(f"{location} is not a folder of results from a finished run.")
        self._generation, self._parts = manifest.generation, manifest.parts

    def select(
        self, columns: Sequence[str] | None, filter: pc.Expression | None, keys: Sequence[str] = ()
    ) -> Selection:
        if columns is not None:
            with suppress(UnknownColumnError):  # The usual columns need no look at the parts.
                return Selection.of(_ALWAYS_KNOWN, columns, filter, keys)
        stored = STORED_SCHEMA
        for schema in self._map(self._schema_of, _PARTS_AT_ONCE):
            stored = pa.unify_schemas([stored, schema])
        available = pa.unify_schemas([stored, _ALWAYS_KNOWN])
        return Selection.of(available, stored.names if columns is None else columns, filter, keys)

    def read(self, selection: Selection, at_once: int) -> Iterator[pa.Table]:
        def read_one(part: PartEntry) -> pa.Table:
            location, is_small = self._folder.location / part.name, part.rows < _SMALL_PART_ROWS
            return selection.matching(selection.read(location, is_small))

        return self._map(read_one, at_once)

    def _schema_of(self, part: PartEntry) -> pa.Schema:
        with open_part_in_place(self._folder.location / part.name) as file:
            return file.schema_arrow

    def _map[T](self, read: Callable[[PartEntry], T], at_once: int) -> Iterator[T]:
        try:
            with ThreadPoolExecutor(at_once) as threads:
                yield from threads.map(read, self._parts, buffersize=at_once)
        except MasmError as error:
            if self._folder.generation() != self._generation:
                raise _OvertakenError(
                    f"A newer run replaced the results in {self._folder.location} while they were "
                    "being read, so the rows read so far are incomplete: start again."
                ) from None
            if isinstance(error, MissingFileError):
                raise MasmError(
                    f"{error} Restore it, or run masm classify to make it again from the inputs."
                ) from None
            raise
