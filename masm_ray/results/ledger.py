"""Rows of results, reduced to what tells one record from another."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.records.formats import is_document
from masm_ray.results.hashing import combined, is_own_id, name_hashes, text_hashes
from masm_ray.storage import Location
from masm_ray.text.terms import Array

# `export` is a place in `Ledger.exports`. `id` and `text` are hashes.
ROW = np.dtype([("export", "i4"), ("id", "u8"), ("text", "u8"), ("has_id", "?"), ("rejected", "?")])
# What a ledger needs of rows that have a hash, if it is not asked for the files' contents.
REPETITIVE_COLUMNS = ["source_file", "run", "source_sheet", "classifier_version", "status"]
IDENTITY_COLUMNS = ["id", "text_hash", "source_row", *REPETITIVE_COLUMNS]


class Export(NamedTuple):
    """What one run read from one file, or from one sheet of it."""

    path: str
    run: str
    sheet: str | None
    classifier_version: str
    has_text_hashes: bool
    is_document: bool


class Ledger:
    """Rows in the order in which they were added, and a hash of each file's content.

    Format 1 stored no hash of the text. The answer stands in for it there, since one classifier
    gives one text one answer. `by_answer` puts newer rows in that form, to compare the two.
    """

    def __init__(
        self, keep_rows: bool = True, with_contents: bool = True, by_answer: bool = False
    ) -> None:
        self._with_contents = with_contents
        self._keep_rows, self._by_answer = keep_rows, by_answer
        self._places: dict[Export, int] = {}
        self._pieces = [np.zeros(0, ROW)]
        self._sums = Counter[tuple[str, str]]()

    @property
    def exports(self) -> list[Export]:
        return list(self._places)

    @property
    def rows(self) -> Array:
        if len(self._pieces) > 1:
            self._pieces = [np.concatenate(self._pieces)]
        return self._pieces[0]

    def content(self, path: str, run: str) -> str:
        """What `content_of` gives for the file as that run read it."""
        return _as_content(self._sums[path, run])

    def add(self, results: pa.Table) -> None:
        if not len(results):
            return
        rows = np.empty(len(results), ROW)
        rows["id"] = name_hashes(results["id"])
        rows["has_id"] = is_own_id(results["id"], results["source_row"])
        rows["text"] = results["text_hash"].fill_null(0).to_numpy().view(np.uint64)

        starts = _starts_of_exports(results)
        lengths = np.diff(starts, append=len(results))
        exports = list(self._exports_at(results, starts, lengths))
        if self._with_contents:
            places = (results[f"source_{name}"] for name in ("row", "line", "sheet"))
            digests = _row_digests(rows["id"] * rows["has_id"], rows["text"], *places)
            for export, total in zip(exports, np.add.reduceat(digests, starts), strict=True):
                self._sums[export.path, export.run] += int(total)
        codes = [self._places.setdefault(export, len(self._places)) for export in exports]
        if self._keep_rows:
            rows["export"] = np.repeat(codes, lengths)
            rows["rejected"] = pc.is_in(results["status"], pa.array(["rejected"])).to_numpy()
            hashed = np.repeat([export.has_text_hashes for export in exports], lengths)
            if not hashed.all():
                rows["text"] = np.where(
                    hashed, rows["text"], _answer_hashes(results, rows["has_id"])
                )
            self._pieces.append(rows)

    def _exports_at(self, results: pa.Table, starts: Array, lengths: Array) -> Iterable[Export]:
        names = ["source_file", "run", "source_sheet", "classifier_version", "text_hash", "id"]
        firsts = zip(*results.select(names).take(starts).to_pydict().values(), strict=True)
        for (path, run, sheet, version, text, id), length in zip(firsts, lengths, strict=True):
            # A .txt file may be a table. A document's id is its own name.
            document = length == 1 and is_document(Location(path)) and is_document(Location(id))
            if self._by_answer:
                sheet = text = None
            yield Export(path, run, sheet, version, text is not None, bool(document))


def content_of(blocks: Iterable[pa.Table]) -> str:
    """A hash of a file's records and their places. Its name, packing and encoding play no part.

    It is a sum over rows, so a run gets it from its results, in whatever order they come.
    """
    total = 0
    for block in blocks:
        ids = name_hashes(block["id"]) * is_own_id(block["id"], block["row"])
        texts = text_hashes(block["text"]).to_numpy()
        total += int(_row_digests(ids, texts, block["row"], block["line"], block["sheet"]).sum())
    return _as_content(total)


def _as_content(total: int) -> str:
    return f"{total % 2**64:016x}"


def _row_digests(
    ids: Array, texts: Array, rows: pa.ChunkedArray, lines: pa.ChunkedArray, sheets: pa.ChunkedArray
) -> Array:
    return combined(ids, texts, rows.to_numpy(), lines.to_numpy(), name_hashes(sheets))


def _starts_of_exports(results: pa.Table) -> Array:
    starts = np.zeros(len(results), bool)
    starts[0] = True
    for name in ("source_file", "run", "source_sheet"):
        codes = (
            pc.dictionary_encode(results[name].combine_chunks()).indices.fill_null(-1).to_numpy()
        )
        starts[1:] |= codes[1:] != codes[:-1]
    return np.flatnonzero(starts)


def _answer_hashes(results: pa.Table, has_id: Array) -> Array:
    # The last digits vary with the machine. With no id, more are needed to tell records apart.
    steps = np.where(has_id, 1e3, 1e5)
    scores = (results[name].fill_null(0).to_numpy() for name in ("confidence", "novelty"))
    return combined(name_hashes(results["label"]), *(np.rint(steps * each) for each in scores))
