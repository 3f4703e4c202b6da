"""Finding records by name, with the index to say which parts need not be opened."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.records.formats import is_document
from masm_ray.results.folder import ResultFolder
from masm_ray.results.identity import keys_of
from masm_ray.results.index import pieces_with
from masm_ray.results.manifest import Manifest, PartEntry
from masm_ray.results.snapshot import ResultsSnapshot, from_latest
from masm_ray.storage import Location
from masm_ray.storage.backend import StoreUnreachableError


def among(records: Sequence[str]) -> pc.Expression:
    return pc.field("record").isin(pa.array(records, pa.string()))


def find_records(results: Location, records: Sequence[str], columns: Sequence[str]) -> pa.Table:
    """These columns of the rows of these records, in no set order."""

    def read(snapshot: ResultsSnapshot) -> pa.Table:
        selection, manifest = snapshot.select(columns, among(records)), snapshot.manifest
        parts = parts_with(snapshot.folder, manifest, records, manifest.parts)
        tables = snapshot.read(selection, parts=parts)
        return pa.concat_tables([selection.needed.empty_table(), *tables]).select(columns)

    return from_latest(results, read)


def parts_with(
    folder: ResultFolder, manifest: Manifest, records: Sequence[str], parts: Sequence[PartEntry]
) -> list[PartEntry]:
    """Those of the `parts` that may hold one of the records."""
    if not records:
        return []
    indexed = list(filter(_is_indexed_by_name, parts))
    try:
        pieces = pieces_with(folder, manifest, keys_of(records), indexed)
    except StoreUnreachableError:
        raise
    except MasmError:  # The index only saves time, and a newer run may have merged it away.
        return list(parts)
    ruled_out = {part.name for part in indexed if pieces.isdisjoint(part.numbers)}
    return [part for part in parts if part.name not in ruled_out]


def _is_indexed_by_name(part: PartEntry) -> bool:
    """The index has other keys for rows of format 1, and may for a table in a .txt file."""
    return part.first_piece is not None and all(
        snapshot.has_text_hashes and snapshot.is_document == is_document(Location(snapshot.path))
        for snapshot, *_ in part.pieces
    )
