"""A compact index of result rows in memory: the hashes that identify each record."""

from collections import Counter
from collections.abc import Callable, Container, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.records.formats import is_document
from masm_ray.results.hashing import combined, is_own_id, name_hashes, parent_hashes, text_hashes
from masm_ray.results.manifest import PartEntry, Piece, Snapshot
from masm_ray.results.parquet import open_part
from masm_ray.results.schema import STORED_SCHEMA, with_stored_columns
from masm_ray.storage import Location
from masm_ray.text.terms import Array

# `snapshot` is an index into `Ledger.snapshots`. `id` and `text` are hashes.
ROW = np.dtype(
    [("snapshot", "i4"), ("id", "u8"), ("text", "u8"), ("has_id", "?"), ("rejected", "?")]
)
# The columns that a ledger needs. Those with few values load as dictionaries.
_CATEGORY_COLUMNS = ["source_file", "run", "source_sheet", "classifier_version", "status", "label"]
_COLUMNS = [*_CATEGORY_COLUMNS, "id", "text_hash", "source_row", "confidence", "novelty"]


class Ledger:
    """One `ROW` for each row of these tables of results.

    Format 1 stored no hash of the text. A hash of the answer stands in for it there, since a
    classifier always gives a text the same answer. `by_answer` treats newer rows in the same way,
    so that they can be compared with those.
    """

    def __init__(self, tables: Iterable[pa.Table], by_answer: bool = False) -> None:
        self._by_answer, self._places = by_answer, dict[Snapshot, int]()
        self.rows = np.concatenate([np.zeros(0, ROW), *map(self._rows_of, filter(len, tables))])
        self.snapshots = list(self._places)

    def mask(self, holds: Callable[[Snapshot], bool]) -> Array:
        """Which rows belong to a snapshot that passes this test."""
        return np.array(list(map(holds, self.snapshots)), bool)[self.rows["snapshot"]]

    def in_files(self, paths: Container[str]) -> Array:
        return self.mask(lambda snapshot: snapshot.path in paths)

    def count(self, mask: Array | slice) -> list[int]:
        """How many of these rows each snapshot has."""
        return np.bincount(self.rows["snapshot"][mask], minlength=len(self.snapshots)).tolist()

    def _rows_of(self, results: pa.Table) -> Array:
        rows = np.empty(len(results), ROW)
        rows["id"] = name_hashes(results["id"])
        rows["has_id"] = is_own_id(results["id"], results["source_row"])
        rows["text"] = results["text_hash"].fill_null(0).to_numpy().view(np.uint64)
        rows["rejected"] = pc.is_in(results["status"], pa.array(["rejected"])).to_numpy()

        starts = _starts_of_snapshots(results)
        lengths = np.diff(starts, append=len(results))
        snapshots = list(self._snapshots_at(results, starts, lengths))
        codes = [self._places.setdefault(snapshot, len(self._places)) for snapshot in snapshots]
        rows["snapshot"] = np.repeat(codes, lengths)
        hashed = np.repeat([snapshot.has_text_hashes for snapshot in snapshots], lengths)
        if not hashed.all():
            rows["text"][~hashed] = _answer_hashes(results, rows["has_id"])[~hashed]
        return rows

    def _snapshots_at(self, results: pa.Table, starts: Array, lengths: Array) -> Iterable[Snapshot]:
        names = ["source_file", "run", "source_sheet", "classifier_version", "text_hash", "id"]
        firsts = zip(*results.select(names).take(starts).to_pydict().values(), strict=True)
        for (path, run, sheet, version, text, id), length in zip(firsts, lengths, strict=True):
            # A .txt file may be a table. A document's id is its own name.
            document = length == 1 and is_document(Location(path)) and is_document(Location(id))
            if self._by_answer:
                sheet = text = None
            yield Snapshot(path, run, sheet, version, text is not None, bool(document))


def read_for_ledger(location: Location, part: PartEntry) -> pa.Table:
    of_format_1 = part.size is None
    with open_part(location, None if of_format_1 else _CATEGORY_COLUMNS) as file:
        rows = file.read(None if of_format_1 else _COLUMNS, use_threads=False)
    return with_stored_columns(rows) if of_format_1 else rows


def describe_part(name: str, results: pa.Table) -> tuple[PartEntry, Counter[tuple[str, str]]]:
    """The entry for these rows, less its size, and what each reading adds to its content hash."""
    ledger = Ledger([results])
    rows, snapshots = ledger.rows, ledger.snapshots
    counts = ledger.count(slice(None)), ledger.count(rows["rejected"]), ledger.count(rows["has_id"])
    pieces = [Piece(*fields) for fields in zip(snapshots, *counts, strict=True)]
    extra = [column for column in results.column_names if column not in STORED_SCHEMA.names]
    entry = PartEntry(name, len(rows), sorted({s.path for s in snapshots}), None, extra, pieces)

    places = (results[f"source_{place}"] for place in ("row", "line", "sheet"))
    digests = _row_digests(own_ids(rows), rows["text"], *places)
    if "parent_hash" in results.column_names:
        digests = _with_parents(digests, results["parent_hash"])
    sums, totals = np.zeros(len(snapshots), np.uint64), Counter[tuple[str, str]]()
    np.add.at(sums, rows["snapshot"], digests)
    for snapshot, total in zip(snapshots, sums.tolist(), strict=True):
        totals[snapshot.reading] += total
    return entry, totals


def own_ids(rows: Array) -> Array:
    """The hash of each row's id, or 0 if the input gave the record no id."""
    return rows["id"] * rows["has_id"]


def content_of(blocks: Iterable[pa.Table]) -> str:
    """A hash of a file's records, their positions and parents, but not of its name or encoding.

    It is a sum over rows, so a run can add it up from its results, in whatever order they come.
    """
    total = 0
    for block in blocks:
        ids = name_hashes(block["id"]) * is_own_id(block["id"], block["row"])
        texts = text_hashes(block["text"]).to_numpy()
        digests = _row_digests(ids, texts, block["row"], block["line"], block["sheet"])
        if "parent" in block.column_names:
            digests = _with_parents(digests, parent_hashes(block["parent"]))
        total += int(digests.sum())
    return as_content(total)


def as_content(total: int) -> str:
    return f"{total % 2**64:016x}"


def _row_digests(
    ids: Array, texts: Array, rows: pa.ChunkedArray, lines: pa.ChunkedArray, sheets: pa.ChunkedArray
) -> Array:
    return combined(ids, texts, rows.to_numpy(), lines.to_numpy(), name_hashes(sheets))


def _with_parents(digests: Array, hashes: pa.Array | pa.ChunkedArray) -> Array:
    """A record with no parent keeps its digest, so the hashes in earlier manifests stay valid."""
    parents = hashes.fill_null(0).to_numpy()
    return np.where(parents == 0, digests, combined(digests, parents))


def _starts_of_snapshots(results: pa.Table) -> Array:
    starts = np.zeros(len(results), bool)
    starts[0] = True
    for name in ("source_file", "run", "source_sheet", "classifier_version"):
        encoded = pc.dictionary_encode(results[name].combine_chunks())
        codes = encoded.indices.fill_null(-1).to_numpy()
        starts[1:] |= codes[1:] != codes[:-1]
    return np.flatnonzero(starts)


def _answer_hashes(results: pa.Table, has_id: Array) -> Array:
    # The last digits vary with the machine. With no id, more are needed to tell records apart.
    steps = np.where(has_id, 1e3, 1e5)
    scores = (results[name].fill_null(0).to_numpy() for name in ("confidence", "novelty"))
    return combined(name_hashes(results["label"]), *(np.rint(steps * each) for each in scores))
