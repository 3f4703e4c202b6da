"""A first pass over labelled rows, which learns how they give a record several labels."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from masm_ray.errors import MasmError
from masm_ray.records.label_names import is_dash, label_key
from masm_ray.records.label_splitting import LabelColumn, split_cells
from masm_ray.records.labelled_row import LabelledRow

MAX_LABELLINGS = 200_000


class Labelling(NamedTuple):
    """A row's labels as they were written, in the file or table that `source` names."""

    source: str
    names: tuple[str | int, ...]  # each is one label
    cells: tuple[str, ...] = ()  # each may hold several
    parent: str | None = None

    @classmethod
    def of(cls, row: LabelledRow, split: bool) -> Self:
        """Without `split`, each cell is one label. So it is in a row that only names a class."""
        if not (split and row.cells and row.text):
            return cls(str(row.source), tuple(row.labels), (), row.parent)
        typed = set(map(label_key, row.cells))
        names = tuple(label for label in row.labels if label_key(label) not in typed)
        return cls(str(row.source), names, row.cells, row.parent)


class LabelSurvey:
    """It keeps 12 bytes a row and no text, so that a large file can be streamed through it."""

    def __init__(self) -> None:
        self._numbers: dict[Labelling, int] = {}
        self._columns: dict[str, LabelColumn] = {}
        self._texts, self._labellings = array("q"), array("i")
        self._labels_in: dict[str, dict[str, list[str]]] = {}

    def add(self, text: str, labelling: Labelling, place: str) -> None:
        if len(self._numbers) > MAX_LABELLINGS:
            raise MasmError(
                f"There are over {MAX_LABELLINGS:,} different labels: is the label column right?"
            )
        source, names, cells, _ = labelling
        column = self._columns.get(source) or self._columns.setdefault(source, LabelColumn(source))
        column.several += len(names) + len(cells) > 1
        for cell in cells:
            column.counts[cell] += 1
            column.places.setdefault(cell, place)
        number = self._numbers.setdefault(labelling, len(self._numbers))
        if text.strip():
            self._texts.append(hash(same_text(text)))
            self._labellings.append(number)

    def repeated(self) -> dict[int, list[Labelling]]:
        """The labellings of each text that is on several rows, by the hash of its `same_text`."""
        texts, numbers = np.array(self._texts, np.int64), np.array(self._labellings, np.int32)
        distinct, counts = np.unique(texts, return_counts=True)
        rows, every = np.isin(texts, distinct[counts > 1]), list(self._numbers)
        found = defaultdict[int, dict[Labelling, None]](dict)
        for text, number in zip(texts[rows].tolist(), numbers[rows].tolist(), strict=True):
            found[text][every[number]] = None
        return {text: list(labellings) for text, labellings in found.items()}

    def settle(self, known: Iterable[str], strict: bool = True) -> None:
        """Decide where to split each cell, once every row has been added."""
        for labellings in self.repeated().values():
            sources = [labelling.source for labelling in labellings]
            for source in set(sources):
                self._columns[source].several += sources.count(source) > 1
        listed = (str(name) for labelling in self._numbers for name in labelling.names)
        labels = split_cells(list(self._columns.values()), [*known, *listed], strict)
        self._labels_in = dict(zip(self._columns, labels, strict=True))

    def labels(self, labelling: Labelling) -> list[str | int]:
        own = self._labels_in.get(labelling.source, {})
        split = (label for cell in labelling.cells for label in own.get(cell, [cell]))
        labels: list[str | int] = [*split, *labelling.names]
        # A dash fills a spare label column.
        return [label for label in labels if not is_dash(label)] or labels


def same_text(text: str) -> str:
    """Rows with the same value are one record."""
    return " ".join(text.split())
