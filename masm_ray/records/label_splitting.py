"""Splitting cells into labels, where a class's own name may hold a separator.

A line break, a semicolon or a bar always parts labels, except within a name that is known or that a
stronger separator sets apart. A comma does so only where the column shows it: one side occurs by
itself in another cell, or at the other end of one. What is never seen apart stays together.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records.label_cells import (
    ANY_SEPARATOR,
    COMMAS,
    FAINT,
    STRONG,
    bounds,
    cell_key,
    find_names,
    without_brackets,
    written_list,
)
from masm_ray.records.label_names import label_spelling
from masm_ray.text.class_names import class_path

_KNOWN, _SEEN, _GUESSED = 1_000_000, 1_000, 1  # each outweighs any number of the next in a cell
_CELLS_TO_TRUST_FAINT = 5
_NAMES_SHOWN, LONGEST_SHOWN = 5, 100
_WAY_OUT = "list the classes with --labels, or put a semicolon between labels"


@dataclass
class LabelColumn:
    """The cells of one file's label columns, with how often and where each first occurs."""

    name: str
    counts: Counter[str] = field(default_factory=Counter)
    places: dict[str, str] = field(default_factory=dict)
    several: int = 0  # records that have several labels even if no cell is split


def split_cells(
    columns: list[LabelColumn], known: Iterable[str], strict: bool = True
) -> list[dict[str, list[str]]]:
    """For each column, the labels in each of its cells. A `known` name is never split.

    A cell that may be one label or several is an error if `strict`, and otherwise one label.
    """
    names = _Names(known)
    splitters = [_Splitter(column, names) for column in columns]
    for separator in STRONG:
        for splitter in splitters:
            splitter.split_at_strong(separator)
    for splitter in splitters:
        splitter.split_at_weak(strict)
    return [splitter.labels() for splitter in splitters]


class _Names:
    """What is taken to be a whole name, by its `cell_key`."""

    def __init__(self, known: Iterable[str]) -> None:
        self.spelling: dict[str, str] = {}
        self._worth: dict[str, int] = {}
        self.add(known, _KNOWN)

    def add(self, names: Iterable[str], worth: int = _SEEN) -> None:
        for name in names:
            key = cell_key(name)
            self.spelling.setdefault(key, label_spelling(name))
            self._worth[key] = max(worth, self.worth(key))

    def worth(self, key: str) -> int:
        return self._worth.get(key, 0)

    def __contains__(self, text: str) -> bool:
        return cell_key(text) in self._worth

    def covering(self, text: str, separator: re.Pattern[str], least: int = _SEEN) -> list[str]:
        """The names that make up all of the text, or none."""
        pieces = find_names(text, separator, lambda k: w if (w := self.worth(k)) >= least else 0)
        return [piece.text for piece in pieces] if all(p.is_name for p in pieces) else []


class _Splitter:
    """Settles one column's cells, from the surest to the most doubtful."""

    def __init__(self, column: LabelColumn, names: _Names) -> None:
        self._column, self._names = column, names
        self._settled: dict[str, list[str]] = {}
        self._open: dict[str, str] = {}  # each unsettled cell, and the text to split
        for cell in column.counts:
            if cell in names:
                self._settled[cell] = [cell]
            elif (items := written_list(cell)) is not None:
                self._settled[cell] = items
                names.add(items, _KNOWN)
            elif len(parts := bounds(text := without_brackets(cell), ANY_SEPARATOR)) > 1:
                self._open[cell] = text.strip("\r\n\t ;；|｜,，、")
            else:
                self._settle(cell, [text[a:b] for a, b in parts] or ([cell] if text else []))

    def labels(self) -> dict[str, list[str]]:
        spelling = self._names.spelling
        return {cell: [spelling[cell_key(x)] for x in own] for cell, own in self._settled.items()}

    def split_at_strong(self, separator: re.Pattern[str]) -> None:
        names = self._names
        for cell, text in list(self._open.items()):
            if len(bounds(text, separator)) < 2:
                continue
            labels = []
            for piece, is_name in find_names(text, separator, names.worth):
                for a, b in [(0, len(piece))] if is_name else bounds(piece, separator):
                    part = piece[a:b].strip().strip(",，、")
                    labels += names.covering(part, ANY_SEPARATOR, _KNOWN) or [part]
            self._settle(cell, list(filter(label_spelling, labels)))

    def split_at_weak(self, strict: bool) -> None:
        counts, names = self._column.counts, self._names
        several = sum(counts[cell] for cell, own in self._settled.items() if len(own) > 1)
        several += self._column.several
        separator = self._separator_in_use(several)
        for cell, text in list(self._open.items()):
            if labels := names.covering(text, ANY_SEPARATOR):
                self._settle(cell, labels)
        if separator:
            found = _peeled(self._open, separator, names)
        else:
            found = {cell: [text] for cell, text in self._open.items()}
        # Beside a stronger way to give several labels, a comma is most likely part of a name.
        if separator or not several:
            self._check(found, separator, strict)
        self._notice_guesses(found, separator, several > 0)
        for cell, labels in found.items():
            self._settle(cell, labels)

    def _separator_in_use(self, several: int) -> re.Pattern[str] | None:
        """The one that parts labels in the most rows, if those are more than `several`."""
        counts, names, rows = self._column.counts, self._names, {}
        for separator in (*COMMAS, *FAINT):
            found = {} if several else _peeled(self._open, separator, names)
            cells = [cell for cell, own in found.items() if len(own) > 1]
            if several or (separator in FAINT and len(cells) < _CELLS_TO_TRUST_FAINT):
                # A name with something unknown beside it is too little evidence here.
                found = {cell: names.covering(text, separator) for cell, text in self._open.items()}
                cells = [cell for cell, own in found.items() if len(own) > 1]
            rows[separator] = sum(counts[cell] for cell in cells)
        best = max(rows, key=rows.__getitem__)
        return best if rows[best] > several else None

    def _check(
        self, found: dict[str, list[str]], in_use: re.Pattern[str] | None, strict: bool
    ) -> None:
        """A run of parts is one name if it recurs, and no other run starts or ends like it."""
        times, first = Counter[str](), dict[str, tuple[str, str]]()
        for cell, labels in found.items():
            for label in (each for each in labels if each not in self._names):
                times[cell_key(label)] += self._column.counts[cell]
                first.setdefault(cell_key(label), (label, cell))
        for separator in [in_use] if in_use else COMMAS:
            parts = {key: _part_keys(label, separator) for key, (label, _) in first.items()}
            runs = {key: own for key, own in parts.items() if len(own) > 1}
            starts, ends = (Counter(own[at] for own in runs.values()) for at in (0, -1))
            are_paths = all(len(class_path(label)) > 1 for label, _ in first.values())
            for key, own in runs.items():
                if are_paths and sum(">" in part for part in own) == 1:
                    continue
                is_shared = in_use and (starts[own[0]] > 1 or ends[own[-1]] > 1)
                if strict and (times[key] == 1 or is_shared):
                    label, cell = first[key]
                    raise MasmError(
                        f"{self._column.places[cell]} has {_shown([label])}, which may be one "
                        f"class or several, and no other row shows which: {_WAY_OUT}."
                    )

    def _notice_guesses(
        self, found: dict[str, list[str]], in_use: re.Pattern[str] | None, has_several: bool
    ) -> None:
        names, separators = self._names, [in_use] if in_use else COMMAS
        whole, parted = dict[str, str](), dict[str, str]()

        def may_be_several(label: str, separator: re.Pattern[str]) -> bool:
            if has_several and not in_use:
                return any(piece.is_name for piece in find_names(label, separator, names.worth))
            return len(bounds(label, separator)) > 1

        for labels in found.values():
            for label in (each for each in labels if each not in names):
                if any(may_be_several(label, separator) for separator in separators):
                    whole[cell_key(label)] = label
                elif len(labels) > 1:
                    parted[cell_key(label)] = label
        for guesses, what in ((whole, "kept whole"), (parted, "split off, though never alone")):
            if guesses:
                give_notice(
                    f"In {self._column.name}, these labels are {what}: "
                    f"{_shown([*guesses.values()])}. If that is wrong, {_WAY_OUT}."
                )

    def _settle(self, cell: str, labels: list[str]) -> None:
        self._open.pop(cell, None)
        self._settled[cell] = labels
        self._names.add(labels)


def _peeled(
    texts: dict[str, str], separator: re.Pattern[str], names: _Names
) -> dict[str, list[str]]:
    """Each cell's labels: what is left of a cell beside a name may be a name in other cells."""
    found = {cell: [text] for cell, text in texts.items()}
    units = {cell_key(text): text for text in texts.values()}
    overlaps = set[str]()

    def worth(key: str) -> int:
        return names.worth(key) or _GUESSED * (key in units or key in overlaps)

    while True:
        runs = {key: text for key, text in units.items() if not names.worth(key)}
        pieces = {key: find_names(text, separator, worth, False) for key, text in runs.items()}
        split = {key: [piece.text for piece in own] for key, own in pieces.items() if len(own) > 1}
        if not split:
            # Tried last, as it is the weakest evidence.
            if not (more := _overlaps(runs.values(), separator) - overlaps):
                return found
            overlaps |= more
        for cell, labels in found.items():
            found[cell] = [new for old in labels for new in split.get(cell_key(old), [old])]
        units = {cell_key(label): label for labels in found.values() for label in labels}


def _overlaps(texts: Iterable[str], separator: re.Pattern[str]) -> set[str]:
    """What starts one text and ends another."""
    heads, tails = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for text in texts:
        parts = bounds(text, separator)
        for (_, end), (start, _) in pairwise(parts):
            heads[cell_key(text[:end])].add(text)
            tails[cell_key(text[start:])].add(text)
    return {key for key in heads.keys() & tails.keys() if len(heads[key] | tails[key]) > 1}


def _part_keys(text: str, separator: re.Pattern[str]) -> list[str]:
    return [cell_key(text[start:end]) for start, end in bounds(text, separator)]


def _shown(labels: list[str]) -> str:
    """A long cell may be a record in the wrong column, and messages never show a record."""
    shown = [
        f"'{label_spelling(label)}'" if len(label) <= LONGEST_SHOWN else "a long label"
        for label in labels[:_NAMES_SHOWN]
    ]
    return ", ".join(shown) + (" and more" if len(labels) > _NAMES_SHOWN else "")
