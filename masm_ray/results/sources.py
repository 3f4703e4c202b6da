"""Joining results to their records in the input files, which hold the text that results lack.

A row is joined only to a record with its id and the hash of its text. So whatever has become of an
input, an answer is never paired with another text than the one that was classified.
"""

import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.notices import give_notice
from masm_ray.records.reader import KEPT_PREFIX
from masm_ray.results.hashing import text_hashes
from masm_ray.results.identity import KEY_COLUMNS, record_keys
from masm_ray.results.inputs import read_again
from masm_ray.results.matching import occurrence
from masm_ray.results.snapshot import ResultsSnapshot, from_latest
from masm_ray.results.spool import Run, Spool
from masm_ray.storage import Location
from masm_ray.storage.local import explain_os_errors
from masm_ray.text.terms import Array


def with_inputs(
    results: Location,
    filter: pc.Expression | None = None,
    *,
    columns: Sequence[str] | None = None,
    own_columns: bool = False,
    typed_cells: bool = False,
    with_decisions: bool = True,
) -> Iterator[pa.Table]:
    """Rows of results with their `record` and `text`, file by file and in input order.

    `own_columns` adds the input's columns as `input:<name>`. Where the input no longer has the
    record, `text` is null and the table has no such columns. The first table comes once the results
    have been scanned and the first block of an input read; no input is read further than needed.
    """
    with explain_os_errors("write", tempfile.gettempdir()), tempfile.TemporaryFile() as file:

        def spooled(snapshot: ResultsSnapshot) -> tuple[ResultsSnapshot, list[str], Spool]:
            selection = snapshot.select(columns, filter, (*KEY_COLUMNS, "run", "record"))
            shown = list(dict.fromkeys([*selection.columns, "record"]))
            parts = snapshot.read(selection, with_decisions=with_decisions)
            return snapshot, shown, Spool(file, parts)

        snapshot, shown, spool = from_latest(results, spooled)
        entries = {entry.path: entry for entry in snapshot.manifest.inputs}
        for path, runs in sorted(spool.runs.items()):
            source, entry = Location(path).as_file(), entries.get(path)
            blocks = source and read_again(source, snapshot.manifest, own_columns, typed_cells)
            if not blocks:
                pairs: Iterable[_Pair] = ((spool.read(run), None) for run in runs)
            elif entry and entry.describes(source):
                pairs = _by_position(spool, runs, blocks, path)
            else:
                pairs = _by_key(pa.concat_tables(map(spool.read, runs)), blocks, path)
            yield from (_joined(rows.select(shown), found) for rows, found in pairs if len(rows))
            if blocks and blocks.error:
                give_notice(str(blocks.error))


type _Pair = tuple[pa.Table, pa.Table | None]  # rows of results, and their records if any


def _by_position(
    spool: Spool, runs: list[Run], blocks: Iterable[pa.Table], path: str
) -> Iterator[_Pair]:
    """For a file that has not changed. Memory holds only the rows near the current block."""
    later = deque(runs)
    waiting = spool.read(later.popleft())
    for block in blocks:
        first, last = block["row"][0].as_py(), block["row"][-1].as_py()
        while later and later[0].first_row <= last:
            waiting = pa.concat_tables([waiting, spool.read(later.popleft())]).sort_by("source_row")
        count = np.searchsorted(waiting["source_row"].to_numpy(), last, "right")
        rows, waiting = waiting[:count], waiting[count:]
        records = block.take(pc.subtract(rows["source_row"], first))
        # Rows of records that have left the file keep the numbers that others have now.
        is_same = record_keys(rows) == _keys_of(records, path)
        if is_same.all():
            yield rows, records
        else:
            yield from (
                (rows.filter(is_same), records.filter(is_same)),
                (rows.filter(~is_same), None),
            )
        if not (later or len(waiting)):
            return
    yield waiting, None
    yield from ((spool.read(run), None) for run in later)


def _by_key(rows: pa.Table, blocks: Iterable[pa.Table], path: str) -> Iterator[_Pair]:
    """For a file that may have been sorted or edited. Equal records are paired off in order."""
    rows = rows.combine_chunks()  # or else each `take` would
    keys = record_keys(rows)
    order = np.lexsort((rows["source_row"].to_numpy(), keys))
    keys, taken, is_left = keys[order], np.zeros(len(keys) + 1, int), np.ones(len(keys), bool)
    for block in blocks:
        own = _keys_of(block, path)
        starts = np.searchsorted(keys, own)
        places = starts + taken[starts] + occurrence(own)
        is_found = places < np.searchsorted(keys, own, "right")
        np.add.at(taken, starts[is_found], 1)
        is_left[found := order[places[is_found]]] = False
        yield rows.take(found), block.filter(is_found)
        if not is_left.any():
            return
    yield rows.filter(is_left), None


def _keys_of(records: pa.Table, path: str) -> Array:
    hashes = text_hashes(records["text"])
    columns = records["id"], pa.repeat(path, len(records)), records["row"], hashes
    return record_keys(pa.table(columns, names=KEY_COLUMNS))


def _joined(rows: pa.Table, records: pa.Table | None) -> pa.Table:
    if records is None:
        return rows.append_column("text", pa.nulls(len(rows), pa.string()))
    for name in records.column_names:
        if name == "text" or name.startswith(KEPT_PREFIX):
            rows = rows.append_column(name, records[name])
    return rows
