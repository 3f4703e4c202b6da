"""A results folder as of its latest commit, with the decisions made up to now."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.records import is_result_file
from masm_ray.results.decisions import DecisionLog
from masm_ray.results.folder import ResultFolder
from masm_ray.results.identity import KEY_COLUMNS, record_names
from masm_ray.results.manifest import LostManifestError, PartEntry
from masm_ray.results.overlay import OVERLAY_COLUMNS, overlaid
from masm_ray.results.parquet import open_part_in_place
from masm_ray.results.schema import (
    DECISION_SCHEMA,
    HIERARCHY_SCHEMA,
    MULTI_LABEL_SCHEMA,
    ORIGINAL_SCHEMA,
    STORED_SCHEMA,
    with_column,
    with_decision_columns,
)
from masm_ray.results.selection import Selection, UnknownColumnError
from masm_ray.storage import Location, MissingFileError
from masm_ray.tasks import in_threads

PARTS_AT_ONCE = 16
PARTS_AHEAD_OF_A_STREAM = 4
_SMALL_PART_ROWS = 20_000
# A reader may ask for these even if no part has them.
_ALWAYS_KNOWN = pa.schema(
    [
        *(*STORED_SCHEMA, *DECISION_SCHEMA, *MULTI_LABEL_SCHEMA, *HIERARCHY_SCHEMA),
        *(*ORIGINAL_SCHEMA, ("record", pa.string())),
    ]
)


class OvertakenError(MasmError):
    pass


def from_latest[T](location: Location, read: Callable[[ResultsSnapshot], T]) -> T:
    """`read` is called again if a commit removes parts while it reads them."""
    while True:
        with suppress(OvertakenError):
            return read(ResultsSnapshot(location))


class ResultsSnapshot:
    """A later commit may delete one of its parts, but edits none."""

    def __init__(self, location: Location) -> None:
        if is_result_file(location) and location.as_file():
            raise MasmError(
                f"{location} is a single file, not a folder of results: give masm classify a "
                "folder as --out."
            )
        self.folder = ResultFolder(location)
        manifest = self.folder.latest_manifest()
        if not manifest and self.folder.listing().finished_parts:
            raise LostManifestError(
                f"{location} has lost its index, _manifests/: run masm classify to rebuild it."
            )
        if not manifest:
            raise MasmError(f"{location} is not a folder of results from a finished run.")
        self.manifest, self.history = manifest, DecisionLog(location).read()

    def select(
        self, columns: Sequence[str] | None, filter: pc.Expression | None, keys: Sequence[str] = ()
    ) -> Selection:
        if columns is not None:
            with suppress(UnknownColumnError):  # The usual columns need no look at the parts.
                return Selection.of(_ALWAYS_KNOWN, columns, filter, keys)
        schemas = self._map(self._schema_of, self.manifest.parts, PARTS_AT_ONCE)
        stored = pa.unify_schemas([STORED_SCHEMA, *schemas])
        stored = with_decision_columns(stored.empty_table()).schema
        available = pa.unify_schemas([stored, _ALWAYS_KNOWN])
        return Selection.of(available, stored.names if columns is None else columns, filter, keys)

    def read(
        self,
        selection: Selection,
        at_once: int = PARTS_AHEAD_OF_A_STREAM,
        with_decisions: bool = True,
        parts: Sequence[PartEntry] | None = None,
    ) -> Iterator[pa.Table]:
        """A table for each part, with the `needed` columns of the rows that match."""
        read = partial(self._read, selection, with_decisions)
        return self._map(read, self.manifest.parts if parts is None else parts, at_once)

    def _read(self, selection: Selection, with_decisions: bool, part: PartEntry) -> pa.Table:
        is_final = not self.history.head or (with_decisions and part.settled == self.history.head)
        has_names = "record" in selection.needed.names
        more = [*(KEY_COLUMNS if has_names else ()), *(() if is_final else OVERLAY_COLUMNS)]
        wider = selection.widened([_ALWAYS_KNOWN.field(name) for name in more])
        rows = wider.read(self.folder.location / part.name, part.rows < _SMALL_PART_ROWS)
        if not is_final:
            rows = overlaid(rows, self.history, with_decisions)
        if has_names:
            rows = with_column(rows, "record", record_names(rows))
        return selection.matching(rows.select(selection.needed.names))

    def _schema_of(self, part: PartEntry) -> pa.Schema:
        with open_part_in_place(self.folder.location / part.name) as file:
            return file.schema_arrow

    def _map[T](
        self, read: Callable[[PartEntry], T], parts: Sequence[PartEntry], at_once: int
    ) -> Iterator[T]:
        try:
            yield from in_threads(read, parts, at_once, ahead=at_once)
        except MasmError as error:
            if self.folder.generation() != self.manifest.generation:
                raise OvertakenError(
                    f"A newer run replaced the results in {self.folder.location} while they were "
                    "being read, so the rows read so far are incomplete: start again."
                ) from None
            if isinstance(error, MissingFileError):
                raise MasmError(
                    f"{error} Restore it, or run masm classify to make it again from the inputs."
                ) from None
            raise
