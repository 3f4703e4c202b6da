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
    used, listed = [label for row in rows for label in row.labels], [each for each, _ in described]
    keys = {label: label_key(str(label)) for label in used + listed}
    if not all(keys.values()):
        raise MasmError("An example or a class has an empty label.")
    by_key: dict[str, Any] = {
        key: label_spelling(str(label)) for label, key in reversed(keys.items())
    }
    # A file of descriptions may spell as text the labels that the examples give as integers.
    given_as_integers = all(isinstance(label, int) for label in used or listed)
    if given_as_integers and all(map(_INTEGER.fullmatch, by_key.values())):
        by_key = {key: int(name) for key, name in by_key.items()}
    rows = [
        row._replace(labels=tuple(dict.fromkeys(by_key[keys[label]] for label in row.labels)))
        for row in rows
        if row.text.strip()
    ]
    classes = sorted(by_key.values())
    _check_sizes(classes, rows)
    descriptions = {by_key[keys[label]]: text for label, text in described if text}
    return ExampleSet(classes, [descriptions.get(label) for label in classes], rows)


def _examples(given: Any, columns: Columns) -> Iterator[Example]:
    """One with no text adds a class by its name alone."""
    if paths := paths_in(given):
        given, columns = read_examples(paths, columns), Columns()
    if is_table(given):
        labels = column_of(given, columns.label or "label", "label")
        texts = texts_in(given, columns).to_pylist()
        for number, (text, cell) in enumerate(zip(texts, labels, strict=True), 1):
            listed = cell if isinstance(cell, list | tuple | np.ndarray) else [cell]
            own = [as_label(label) for label in listed if not is_missing(label) and label != ""]
            if text.strip() and not own:
                raise MasmError(f"Row {number:,} of the examples has a text but no label.")
            yield from (Example(text, (label,)) for label in own)
    elif isinstance(given, Mapping):
        for label, texts in given.items():
            texts = sorted(texts) if isinstance(texts, Set) else texts
            yield from (
                Example(t, (as_label(label),)) for t in ["", *texts_in(texts, columns).to_pylist()]
            )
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


def _described_classes(given: Any, columns: Columns) -> Iterable[tuple[Label, str | None]]:
    if paths := paths_in(given):
        given = read_labels(paths, columns.encoding)
    if is_table(given):
        descriptions, synonyms = (
            column_of(given, n, required=False) for n in ("description", "synonyms")
        )
        texts = (
            " ".join(filter(None, map(_as_phrase, cells)))
            for cells in zip(descriptions, synonyms, strict=True)
        )
        return zip(map(as_label, column_of(given, "label")), texts, strict=True)
    described = given if isinstance(given, Mapping) else dict.fromkeys(given)
    return ((as_label(label), description) for label, description in described.items())


def _as_phrase(cell: Any) -> str:
    if isinstance(cell, list | tuple | np.ndarray):
        return ", ".join(map(str, cell))
    return "" if is_missing(cell) else str(cell)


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
