"""Examples and classes in the forms that `fit` takes, checked and put in one form."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from difflib import get_close_matches
from typing import Any

import numpy as np

from masm_ray.classifier.examples import Example, ExampleSet, Label
from masm_ray.classifier.texts import column_of, is_missing, is_table, texts_in
from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records import Columns, Origin, label_key, read_examples, read_labels
from masm_ray.records.examples import label_spelling
from masm_ray.records.files import Patterns, paths_in
from masm_ray.records.limits import MAX_TEXT_CHARACTERS
from masm_ray.records.origin import ORIGIN_COLUMNS

Examples = Patterns | Mapping[Any, Iterable[str]] | Iterable[tuple[str | None, Label] | Example]
Labels = Patterns | Mapping[Any, str | None] | Iterable[Label]
_Described = tuple[Label, str | None, Origin]

MAX_CLASSES = 2_000
MAX_EXAMPLES = 100_000
_NAMES_SHOWN, _MISSPELT = 10, 0.75
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def read_example_set(
    examples: Examples | None,
    labels: Labels | None,
    columns: Columns,
    multi_label: bool | None = None,
) -> ExampleSet:
    rows = [] if examples is None else list(_examples(examples, columns))
    listed = [] if labels is None else list(_described_classes(labels, columns))
    described = [(label, text) for label, text, origin in listed if origin == Origin.PERSON]
    rows += _models_descriptions(listed)
    by_people = [label for row in rows if row.origin == Origin.PERSON for label in row.labels]
    by_models = [label for row in rows if row.origin != Origin.PERSON for label in row.labels]
    class_of = _classes(by_people, [label for label, _ in described], by_models)
    rows = [
        row._replace(labels=tuple(dict.fromkeys(class_of[label] for label in row.labels)))
        for row in rows
        if row.text.strip()  # a row with no text only names a class
    ]
    classes = sorted(set(class_of.values()))
    _check_sizes(classes, rows)
    descriptions = {class_of[label]: text for label, text in described if text}
    return ExampleSet(classes, [descriptions.get(label) for label in classes], []).with_rows(rows)


def _classes(used: list[Label], listed: list[Label], by_models: list[Label]) -> dict[Label, Any]:
    """Each label's class. Labels that look alike are one class, spelled as the first of them."""
    first, names = dict[str, str](), {}
    for label in dict.fromkeys(used + listed + by_models):
        if not (key := label_key(str(label))):
            raise MasmError("An example or a class has an empty label.")
        names[label] = first.setdefault(key, label_spelling(str(label)))
    if used or listed:
        _check_models_classes({names[c] for c in used + listed}, {names[c] for c in by_models})
    # A file of descriptions may spell as text the labels that the examples give as integers.
    are_integers = all(isinstance(label, int) for label in used or listed or by_models)
    kind = int if are_integers and all(map(_INTEGER.fullmatch, first.values())) else str
    return {label: kind(name) for label, name in names.items()}


def _check_models_classes(known: set[str], by_models: set[str]) -> None:
    """A model that misspells a class would otherwise add a twin of it."""
    new = sorted(by_models - known)
    for name in new[:_NAMES_SHOWN]:
        if twins := get_close_matches(name, sorted(known - by_models), 1, _MISSPELT):
            raise MasmError(
                f"A model's texts are labelled '{name}', which is not a class, and none is "
                f"labelled '{twins[0]}'. Correct the label, or add the class with --labels."
            )
    if new:
        shown = ", ".join(f"'{name}'" for name in new[:_NAMES_SHOWN])
        give_notice(f"Only a model's texts name {len(new):,} of the classes, such as {shown}.")


def _examples(given: Any, columns: Columns) -> Iterator[Example]:
    if paths := paths_in(given):
        given, columns = read_examples(paths, columns), Columns()
        described = given.filter(given["description"].is_valid())  # by a chat model's reply
        yield from _models_descriptions(_described_classes(described, columns))
    if is_table(given):
        cells, texts = column_of(given, columns.label_name, "label"), texts_in(given, columns)
        rows = zip(texts.to_pylist(), cells, _origins(given), strict=True)
        for number, (text, cell, origin) in enumerate(rows, 1):
            if text.strip() and not _items(cell):
                raise MasmError(f"Row {number:,} of the examples has a text but no label.")
            yield from (Example(text, (as_label(label),), origin) for label in _items(cell))
    elif isinstance(given, Mapping):
        for label, own in given.items():
            texts = texts_in(sorted(own) if isinstance(own, Set) else own, columns)
            yield from (Example(text, (as_label(label),)) for text in ["", *texts.to_pylist()])
    else:
        yield from map(_checked_example, given)


def _checked_example(given: Any) -> Example:
    match given:
        case Example(str(), (_, *_) as labels, _, weight) if 0 < weight < math.inf:
            labels = tuple(map(as_label, labels))
            return given._replace(labels=labels, origin=Origin.of(given.origin))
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


def _models_descriptions(classes: Iterable[_Described]) -> Iterator[Example]:
    for label, text, origin in classes:
        if origin != Origin.PERSON:
            yield Example.describing(label, text) if text else Example("", (label,), origin)


def _described_classes(given: Any, columns: Columns) -> Iterator[_Described]:
    if paths := paths_in(given):
        given = read_labels(paths, columns.encoding)
    if is_table(given):
        details = (column_of(given, name, required=False) for name in ("description", "synonyms"))
        rows = zip(column_of(given, "label"), _origins(given), *details, strict=True)
        for label, origin, *cells in rows:
            phrases = (", ".join(map(str, _items(cell))) for cell in cells)
            yield as_label(label), " ".join(filter(None, phrases)), origin
    else:
        described = given if isinstance(given, Mapping) else dict.fromkeys(given)
        yield from ((as_label(label), text, Origin.PERSON) for label, text in described.items())


def _origins(table: Any) -> Iterator[Origin]:
    return map(Origin.of, column_of(table, *ORIGIN_COLUMNS, required=False))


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
