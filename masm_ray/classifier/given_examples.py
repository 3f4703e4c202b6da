"""Examples in each form that `fit` takes, with their labels still as they were written."""

import math
from collections.abc import Iterator, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from masm_ray.classifier.examples import Example, Label
from masm_ray.classifier.texts import column_of, is_missing, is_table, texts_in
from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records import Columns, Origin
from masm_ray.records.cells import value_as_text
from masm_ray.records.examples import example_rows
from masm_ray.records.files import Patterns, paths_in
from masm_ray.records.group_sheet import (
    GROUP,
    GroupNames,
    is_group_sheet,
    is_struck_out,
    origin_in_group,
)
from masm_ray.records.label_columns import label_columns
from masm_ray.records.label_survey import Labelling
from masm_ray.records.origin import ORIGIN_COLUMNS
from masm_ray.records.results_sheet import Cell, SheetDecisions, english_names, is_results_sheet
from masm_ray.records.source import name_key

_IN_PYTHON = "the examples"
_TYPICAL = (
    "The records of a sheet of groups are easier than most, so they cannot measure accuracy, and "
    "confidence is only a guess. Label some random records for 'masm evaluate'."
)
_LISTS = (list, tuple, np.ndarray, Set)


class GivenExample(NamedTuple):
    """`whole` takes each cell for one label, and `split` allows it to hold several."""

    text: str
    whole: Labelling
    split: Labelling
    place: str
    origin: Origin = Origin.PERSON
    weight: float | None = None  # only an `Example` has one, which its labels share
    is_filled_in: bool = False
    by_group: bool = False

    @classmethod
    def of(cls, example: Example, place: str = "An example") -> GivenExample:
        labelling = Labelling(_IN_PYTHON, example.labels)
        return cls(example.text, labelling, labelling, place, example.origin, example.weight)


def given_examples(given: Any, columns: Columns, multi_label: bool) -> Iterator[GivenExample]:
    """Several label columns are read only with `multi_label`."""
    if paths := paths_in(given):
        yield from _in_files(paths, columns, multi_label)
    elif is_table(given):
        yield from _in_table(given, columns, multi_label)
    elif isinstance(given, Mapping):
        for label, own in given.items():
            texts = texts_in(sorted(own) if isinstance(own, Set) else own, columns)
            labelling = Labelling(_IN_PYTHON, (as_label(label),))
            for text in ["", *texts.to_pylist()]:
                yield GivenExample(text, labelling, labelling, "An example")
    else:
        for number, each in enumerate(given, 1):
            yield _checked(each, f"Example {number:,}")


def as_label(value: Any) -> Label:
    if isinstance(value, str | bool | np.bool_):
        return str(value)
    # pandas holds a column of integers as floats if a cell is empty.
    if isinstance(value, int | float | np.integer | np.floating) and float(value).is_integer():
        return int(value)
    what = "missing" if is_missing(value) else f"a {type(value).__name__}"
    raise MasmError(f"A label must be a string or an integer, but one is {what}.")


def items_in(cell: Any) -> list[Any]:
    """What a table's cell holds, which may be a list or nothing."""
    if isinstance(cell, Set):
        cell = sorted(cell, key=str)
    items = cell if isinstance(cell, _LISTS) else [cell]
    return [item for item in items if not is_missing(item) and item != ""]


def origins_in(table: Any) -> list[Origin]:
    return list(map(Origin.of, column_of(table, *ORIGIN_COLUMNS, required=False)))


def cell_text(cell: Any) -> str | None:
    return None if is_missing(cell) else (value_as_text(cell) or "").strip() or None


def _in_files(paths: Patterns, columns: Columns, multi_label: bool) -> Iterator[GivenExample]:
    rows = example_rows(paths, columns, multi_label)
    if any(row.by_group for row in rows):
        give_notice(_TYPICAL)
    for row in rows:
        if row.description is not None:  # by a chat model's reply
            label = row.labels[0]
            named = Example("", (label,), row.origin)
            yield GivenExample.of(
                Example.describing(label, row.description) if row.description else named
            )
    for row in rows:
        whole, split = Labelling.of(row, split=False), Labelling.of(row, split=True)
        text, place = row.text or "", row.place
        yield GivenExample(
            text, whole, split, place, row.origin, None, row.is_filled_in, row.by_group
        )


def _in_table(table: Any, columns: Columns, multi_label: bool) -> Iterator[GivenExample]:
    header = list(map(str, getattr(table, "column_names", None) or table.columns))
    if is_results_sheet(header):
        yield from _decided_in(table, header, columns)
        return
    cells = _label_cells(table, header, columns, multi_label)
    texts, origins = texts_in(table, columns).to_pylist(), origins_in(table)
    parents = map(cell_text, _first_column(table, header, columns.parent_name))
    if has_groups := is_group_sheet(header) and name_key(columns.label_name) == "label":
        groups = list(map(cell_text, _first_column(table, header, GROUP)))
        labels = [[item for cell in own for item in items_in(cell)] for own in cells]
        names = GroupNames(zip(groups, labels, range(len(cells)), strict=True), "The table")
        origins = list(map(origin_in_group, origins))
        give_notice(_TYPICAL)
    for row, (text, parent) in enumerate(zip(texts, parents, strict=True)):
        own, origin, place = cells[row], origins[row], f"Row {row + 1:,} of the examples"
        if has_groups and not labels[row]:
            if (named := names.naming(groups[row])) is None:
                continue
            own, origin = cells[named], origins[named]
        elif has_groups and is_struck_out(labels[row]):
            continue
        whole, split = _labellings(own, parent)
        if whole.names:
            split = split if text.strip() else whole
            yield GivenExample(text, whole, split, place, origin, None, has_groups, has_groups)
        elif text.strip():
            raise MasmError(f"{place} has a text but no label.")


def _decided_in(table: Any, header: list[str], columns: Columns) -> Iterator[GivenExample]:
    def column(name: str) -> list[Cell]:
        cells = _first_column(table, english_names(header), name)
        return [
            list(map(str, items_in(c))) if isinstance(c, _LISTS) else cell_text(c) for c in cells
        ]

    texts, decisions = texts_in(table, columns), SheetDecisions("The table", columns.label_name)
    for row, labels, typed, origin in decisions.among(column):
        place = f"Row {row + 1:,} of the examples"
        labellings = _labellings(typed or (labels,))
        yield GivenExample(texts[row].as_py(), *labellings, place, origin, None, True)
    decisions.finish()


def _label_cells(
    table: Any, header: list[str], columns: Columns, multi_label: bool
) -> list[tuple[Any, ...]]:
    taken = set(map(name_key, (*columns.text_names, columns.id_name, columns.parent_name)))
    for name in (columns.label_name, "label") if multi_label else ():
        if found := [at for at in label_columns(header, name) if name_key(header[at]) not in taken]:
            return list(zip(*(_column_at(table, at) for at in found), strict=True))
    return [(cell,) for cell in column_of(table, columns.label_name, "label")]


def _first_column(table: Any, header: list[str], name: str) -> list[Any]:
    keys = list(map(name_key, header))
    is_there = name_key(name) in keys
    return _column_at(table, keys.index(name_key(name))) if is_there else [None] * len(table)


def _column_at(table: Any, index: int) -> list[Any]:
    """By position, since a name may repeat."""
    if hasattr(table, "iloc"):
        return list(table.iloc[:, index])
    if hasattr(table, "column_names"):
        return list(table.column(index).to_pylist())
    column = table[table.columns[index]]
    return list(column.to_list() if hasattr(column, "to_list") else column)


def _labellings(cells: tuple[Any, ...], parent: str | None = None) -> tuple[Labelling, Labelling]:
    every = tuple(as_label(item) for cell in cells for item in items_in(cell))
    typed = tuple(str(cell) for cell in cells if isinstance(cell, str) and cell.strip())
    listed = (item for cell in cells if not isinstance(cell, str) for item in items_in(cell))
    split = Labelling(_IN_PYTHON, tuple(map(as_label, listed)), typed, parent)
    return Labelling(_IN_PYTHON, every, (), parent), split


def _checked(given: Any, place: str) -> GivenExample:
    match given:
        case Example(str(), (_, *_) as labels, _, weight) if 0 < weight < math.inf:
            labels = tuple(map(as_label, labels))
            return GivenExample.of(given._replace(labels=labels, origin=Origin.of(given.origin)))
        case Example():
            raise MasmError("An Example needs a text, a tuple of labels and a weight above 0.")
        case (str() | None as text, label):
            if not isinstance(label, _LISTS) and as_label(label) == "":
                raise MasmError("An example or a class has an empty label.")
            whole, split = _labellings((label,))
            if not whole.names:
                raise MasmError(f"{place} has an empty list of labels.")
            return GivenExample(text or "", whole, split if text else whole, place)
    raise MasmError(
        "Examples must be a path, a table, a mapping of each label to its texts, or (text, label) "
        "pairs."
    )
