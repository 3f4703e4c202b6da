"""Examples and classes in the forms that `fit` takes, checked and put in one form."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from masm_ray.classifier.examples import Example, ExampleSet, Label
from masm_ray.classifier.texts import column_of, is_missing, is_table, texts_in
from masm_ray.errors import MasmError
from masm_ray.records import Columns, label_key, read_examples, read_labels
from masm_ray.records.examples import label_spelling
from masm_ray.records.files import Patterns, paths_in
from masm_ray.records.limits import MAX_TEXT_CHARACTERS

Examples = Patterns | Mapping[Any, Iterable[str]] | Iterable[tuple[str | None, Label] | Example]
Labels = Patterns | Mapping[Any, str | None] | Iterable[Label]

MAX_CLASSES = 2_000
MAX_EXAMPLES = 100_000
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def read_example_set(
    examples: Examples | None, labels: Labels | None, columns: Columns
) -> ExampleSet:
    rows = [] if examples is None else list(_examples(examples, columns))
    described = [] if labels is None else list(_described_classes(labels, columns))
    class_of = _classes([label for row in rows for label in row.labels], [c for c, _ in described])
    rows = [
        row._replace(labels=tuple(dict.fromkeys(class_of[label] for label in row.labels)))
        for row in rows
        if row.text.strip()  # a row with no text only names a class
    ]
    classes = sorted(set(class_of.values()))
    _check_sizes(classes, rows)
    descriptions = {class_of[label]: text for label, text in described if text}
    return ExampleSet(classes, [descriptions.get(label) for label in classes], rows)


def _classes(used: list[Label], listed: list[Label]) -> dict[Label, Any]:
    """Each label's class. Labels that look alike are one class, spelled as the first of them."""
    first, names = dict[str, str](), {}
    for label in dict.fromkeys(used + listed):
        if not (key := label_key(str(label))):
            raise MasmError("An example or a class has an empty label.")
        names[label] = first.setdefault(key, label_spelling(str(label)))
    # A file of descriptions may spell as text the labels that the examples give as integers.
    are_integers = all(isinstance(label, int) for label in used or listed)
    kind = int if are_integers and all(map(_INTEGER.fullmatch, first.values())) else str
    return {label: kind(name) for label, name in names.items()}


def _examples(given: Any, columns: Columns) -> Iterator[Example]:
    if paths := paths_in(given):
        given, columns = read_examples(paths, columns), Columns()
    if is_table(given):
        cells, texts = column_of(given, columns.label_name, "label"), texts_in(given, columns)
        for number, (text, cell) in enumerate(zip(texts.to_pylist(), cells, strict=True), 1):
            if text.strip() and not _items(cell):
                raise MasmError(f"Row {number:,} of the examples has a text but no label.")
            yield from (Example(text, (as_label(label),)) for label in _items(cell))
    elif isinstance(given, Mapping):
        for label, own in given.items():
            texts = texts_in(sorted(own) if isinstance(own, Set) else own, columns)
            yield from (Example(text, (as_label(label),)) for text in ["", *texts.to_pylist()])
    else:
        yield from map(_checked_example, given)


def _checked_example(given: Any) -> Example:
    match given:
        case Example(str(), (_, *_) as labels, _, weight) if 0 < weight < math.inf:
            return given._replace(labels=tuple(map(as_label, labels)))
        case Example():
            raise MasmError("An Example needs a text, a tuple of labels and a weight above 0.")
        case (str() | None as text, label):
            return Example(text or "", (as_label(label),))
    raise MasmError(
        "Examples must be a path, a table, a mapping of each label to its texts, or (text, label) "
        "pairs."
    )


def as_label(value: Any) -> Label:
    if isinstance(value, str | bool | np.bool_):
        return str(value)
    # pandas holds a column of integers as floats if a cell is empty.
    if isinstance(value, int | float | np.integer | np.floating) and float(value).is_integer():
        return int(value)
    what = "missing" if is_missing(value) else f"a {type(value).__name__}"
    raise MasmError(f"A label must be a string or an integer, but one is {what}.")


def _described_classes(given: Any, columns: Columns) -> Iterator[tuple[Label, str | None]]:
    if paths := paths_in(given):
        given = read_labels(paths, columns.encoding)
    if is_table(given):
        details = (column_of(given, name, required=False) for name in ("description", "synonyms"))
        for label, *cells in zip(column_of(given, "label"), *details, strict=True):
            phrases = (", ".join(map(str, _items(cell))) for cell in cells)
            yield as_label(label), " ".join(filter(None, phrases))
    else:
        described = given if isinstance(given, Mapping) else dict.fromkeys(given)
        yield from ((as_label(label), description) for label, description in described.items())


def _items(cell: Any) -> list[Any]:
    """What a table's cell holds, which may be a list or nothing."""
    items = cell if isinstance(cell, list | tuple | np.ndarray) else [cell]
    return [item for item in items if not is_missing(item) and item != ""]


def _check_sizes(classes: list[Label], rows: list[Example]) -> None:
    if len(classes) < 2:
        found = f"only one class, '{classes[0]}'" if classes else "none"
        raise MasmError(f"A classifier needs at least two classes, but the examples have {found}.")
    longest = max((len(row.text) for row in rows), default=0)
    for count, limit, what in (
        (len(classes), MAX_CLASSES, "classes"),
        (len(rows), MAX_EXAMPLES, "examples"),
        (longest, MAX_TEXT_CHARACTERS, "characters in one example"),
    ):
        if count > limit:
            raise MasmError(f"There are {count:,} {what}, and the limit is {limit:,}.")
