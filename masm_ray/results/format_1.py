"""Giving rows of format 1 the hash of their text, by which decisions know a record."""

from dataclasses import replace
from functools import cache, partial

import pyarrow as pa

from masm_ray.results.amending import Amendment, amend
from masm_ray.results.hashing import text_hashes
from masm_ray.results.inputs import read_again
from masm_ray.results.manifest import InputEntry, Manifest, PartEntry
from masm_ray.results.schema import with_column
from masm_ray.results.snapshot import ResultsSnapshot
from masm_ray.storage import Location


def add_text_hashes(results: Location) -> None:
    """Only a file that is as its run found it can say what text that run classified."""
    snapshot = ResultsSnapshot(results)
    if _inputs_to_hash(snapshot.manifest):
        amend(snapshot.folder, _with_hashes)


def _inputs_to_hash(manifest: Manifest) -> dict[str, InputEntry]:
    hashed = {
        piece.snapshot.reading
        for part in manifest.parts
        for piece in part.pieces
        if piece.snapshot.has_text_hashes
    }
    old = (e for e in manifest.inputs if e.content is None and (e.path, e.run) not in hashed)
    return {e.path: e for e in old if e.current and e.describes(Location(e.path).as_file())}


def _with_hashes(amendment: Amendment) -> list[PartEntry]:
    manifest = amendment.manifest
    inputs, records_of = _inputs_to_hash(manifest), cache(partial(_records, manifest))

    def hashed(part: PartEntry) -> PartEntry:
        entries = [inputs[path] for path in part.sources if path in inputs]
        if not (found := {e: records for e in entries if (records := records_of(e))}):
            return part
        rows = amendment.rows_of(part)
        hashes, sheets = rows["text_hash"].to_pylist(), rows["source_sheet"].to_pylist()
        places = rows.select(["source_file", "run", "source_row"]).to_pydict().values()
        for place, (path, run, row) in enumerate(zip(*places, strict=True)):
            if (entry := inputs.get(path)) in found and entry.run == run:
                hashes[place], sheets[place] = found[entry][row - 1]
        rows = with_column(rows, "text_hash", pa.array(hashes, pa.int64()))
        rows = with_column(rows, "source_sheet", pa.array(sheets, pa.string()))
        return replace(amendment.stage(rows), first_piece=None)  # The next run indexes it.

    return list(map(hashed, manifest.parts))


def _records(manifest: Manifest, entry: InputEntry) -> list[tuple[int, str | None]]:
    """Each record's hash and sheet; or none, if today's reader finds other records in the file."""
    file, records = Location(entry.path).as_file(), list[tuple[int, str | None]]()
    for block in read_again(file, manifest) if file else ():
        hashes = text_hashes(block["text"]).to_pylist()
        records += zip(hashes, block["sheet"].to_pylist(), strict=True)
    return records if len(records) == entry.read else []
