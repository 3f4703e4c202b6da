"""A compact index of result rows in memory: the hashes that identify each record."""

from collections import Counter
from collections.abc import Callable, Container, Iterable
from itertools import compress
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.records.formats import is_document
from masm_ray.results.hashing import combined, is_own_id, name_hashes, parent_hashes, text_hashes
from masm_ray.storage import Location
from masm_ray.text.terms import Array

# `snapshot` is an index into `Ledger.snapshots`. `id` and `text` are hashes.
ROW = np.dtype(
    [("snapshot", "i4"), ("id", "u8"), ("text", "u8"), ("has_id", "?"), ("rejected", "?")]
)
# The columns that a ledger without contents needs. Those with few values load as dictionaries.
CATEGORY_COLUMNS = ["source_file", "run", "source_sheet", "classifier_version", "status", "label"]
LEDGER_COLUMNS = [*CATEGORY_COLUMNS, "id", "text_hash", "source_row", "confidence", "novelty"]


class Snapshot(NamedTuple):
    """What one run read from one file, or from one sheet of it."""

    path: str
    run: str
    sheet: str | None
    classifier_version: str
    has_text_hashes: bool
    is_document: bool


class Ledger:
    """One `ROW` for each row added (`keep_rows`), and a hash of each input (`with_contents`).

    Format 1 stored no hash of the text. A hash of the answer stands in for it there, since a
    classifier always gives a text the same answer. `by_answer` treats newer rows in the same way,
    so that they can be compared with those.
    """

    def __init__(
        self, keep_rows: bool = True, with_contents: bool = True, by_answer: bool = False
    ) -> None:
        self._keep_rows, self._with_contents, self._by_answer = keep_rows, with_contents, by_answer
        self.files_with_ids: set[str] = set()
        self._places: dict[Snapshot, int] = {}
        self._pieces = [np.zeros(0, ROW)]
        self._sums = Counter[tuple[str, str]]()

    @property
    def snapshots(self) -> list[Snapshot]:
        return list(self._places)

    @property
    def rows(self) -> Array:
        if len(self._pieces) > 1:
            self._pieces = [np.concatenate(self._pieces)]
        return self._pieces[0]

    def content(self, path: str, run: str) -> str:
        """What `content_of` gives for the file as that run read it."""
        return _as_content(self._sums[path, run])

    def mask(self, holds: Callable[[Snapshot], bool]) -> Array:
        """Which rows belong to a snapshot that passes this test."""
        return np.array(list(map(holds, self._places)), bool)[self.rows["snapshot"]]

    def in_files(self, paths: Container[str]) -> Array:
        return self.mask(lambda snapshot: snapshot.path in paths)

    def count(self, mask: Array, *fields: str) -> Counter[Any]:
        """How many masked rows have each value of these fields of `Snapshot`."""
        counts, key = Counter[Any](), attrgetter(*fields)
        sizes = np.bincount(self.rows["snapshot"][mask]).tolist()
        for snapshot, size in zip(self._places, sizes, strict=False):
            counts[key(snapshot)] += size
        return +counts

    def add(self, results: pa.Table) -> None:
        if not len(results):
            return
        rows = np.empty(len(results), ROW)
        rows["id"] = name_hashes(results["id"])
        rows["has_id"] = is_own_id(results["id"], results["source_row"])
        rows["text"] = results["text_hash"].fill_null(0).to_numpy().view(np.uint64)

        starts = _starts_of_snapshots(results)
        lengths = np.diff(starts, append=len(results))
        snapshots = list(self._snapshots_at(results, starts, lengths))
        self.files_with_ids.update(s.path for s in compress(snapshots, rows["has_id"][starts]))
        if self._with_contents:
            places = (results[f"source_{name}"] for name in ("row", "line", "sheet"))
            digests = _row_digests(own_ids(rows), rows["text"], *places)
            if "parent_hash" in results.column_names:
                digests = _with_parents(digests, results["parent_hash"])
            for snapshot, total in zip(snapshots, np.add.reduceat(digests, starts), strict=True):
                self._sums[snapshot.path, snapshot.run] += int(total)
        codes = [self._places.setdefault(snapshot, len(self._places)) for snapshot in snapshots]
        if self._keep_rows:
            rows["snapshot"] = np.repeat(codes, lengths)
            rows["rejected"] = pc.is_in(results["status"], pa.array(["rejected"])).to_numpy()
            hashed = np.repeat([snapshot.has_text_hashes for snapshot in snapshots], lengths)
            if not hashed.all():
                rows["text"][~hashed] = _answer_hashes(results, rows["has_id"])[~hashed]
            self._pieces.append(rows)

    def _snapshots_at(self, results: pa.Table, starts: Array, lengths: Array) -> Iterable[Snapshot]:
        names = ["source_file", "run", "source_sheet", "classifier_version", "text_hash", "id"]
        firsts = zip(*results.select(names).take(starts).to_pydict().values(), strict=True)
        for (path, run, sheet, version, text, id), length in zip(firsts, lengths, strict=True):
            # A .txt file may be a table. A document's id is its own name.
            document = length == 1 and is_document(Location(path)) and is_document(Location(id))
            if self._by_answer:
                sheet = text = None
            yield Snapshot(path, run, sheet, version, text is not None, bool(document))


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
    return _as_content(total)


def _as_content(total: int) -> str:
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
    for name in ("source_file", "run", "source_sheet"):
        encoded = pc.dictionary_encode(results[name].combine_chunks())
        codes = encoded.indices.fill_null(-1).to_numpy()
        starts[1:] |= codes[1:] != codes[:-1]
    return np.flatnonzero(starts)


def _answer_hashes(results: pa.Table, has_id: Array) -> Array:
    # The last digits vary with the machine. With no id, more are needed to tell records apart.
    steps = np.where(has_id, 1e3, 1e5)
    scores = (results[name].fill_null(0).to_numpy() for name in ("confidence", "novelty"))
    return combined(name_hashes(results["label"]), *(np.rint(steps * each) for each in scores))
