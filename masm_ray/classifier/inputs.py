"""What `fit` is given, from files or from memory, checked and put in one form."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from masm_ray.classifier.texts import texts_in
from masm_ray.errors import MasmError
from masm_ray.records import Columns, label_key, read_examples, read_labels, sample_texts
from masm_ray.records.examples import label_spelling
from masm_ray.records.files import Patterns, paths_in
from masm_ray.records.limits import MAX_TEXT_CHARACTERS
from masm_ray.text.class_names import describe_class
from masm_ray.text.terms import Texts

Examples = Patterns | Mapping[str, Iterable[str]] | Iterable[tuple[str | None, str]]
Corpus: TypeAlias = Patterns | Texts
Labels = Patterns | Mapping[str, str | None] | Iterable[str]

MAX_CLASSES = 2_000
MAX_EXAMPLES = 100_000
_SAMPLE_BYTES = 4_000_000
_MOST_SAMPLED, _FEWEST_SAMPLED = 10_000, 300


@dataclass(frozen=True)
class Lesson:
    """The classes, sorted; what the user says of each; and the examples with their classes."""

    classes: list[str]
    details: list[str | None]
    texts: list[str]
    labels: list[int]

    @property
    def descriptions(self) -> list[str]:
        return list(map(describe_class, self.classes, self.details))


def read_lesson(examples: Examples | None, labels: Labels | None, columns: Columns) -> Lesson:
    pairs = [] if examples is None else list(_example_pairs(examples, columns))
    details = list(_label_details(labels, columns))
    names: dict[str, str] = {}
    for label in [label for _, label in pairs] + [label for label, _ in details]:
        if not label_key(label):
            raise MasmError("An example or a class has an empty label.")
        names.setdefault(label_key(label), label_spelling(label))
    pairs = [(text, label) for text, label in pairs if text and text.strip()]
    _check_sizes(list(names.values()), [text or "" for text, _ in pairs])

    classes = sorted(names.values())
    number = {label_key(name): at for at, name in enumerate(classes)}
    described = {label_key(label): text for label, text in details if text}
    return Lesson(
        classes,
        [described.get(label_key(name)) for name in classes],
        [text or "" for text, _ in pairs],
        [number[label_key(label)] for _, label in pairs],
    )


def sample_corpus(corpus: Corpus | None, columns: Columns, seed: int) -> list[str]:
    """Distinct texts in random order, up to a count and a size in bytes."""
    if corpus is None:
        return []
    if paths := paths_in(corpus):
        sample = sample_texts(paths, columns, _MOST_SAMPLED, seed)
    else:
        texts = texts_in(corpus, columns).unique()
        drawn = np.random.default_rng(seed).permutation(len(texts))[:_MOST_SAMPLED]
        sample = texts.take(drawn).to_pylist()
        sample = [text for text in sample if text.strip() and len(text) <= MAX_TEXT_CHARACTERS]
    sizes = accumulate(len(text.encode()) for text in sample)
    return [
        text
        for count, (text, size) in enumerate(zip(sample, sizes, strict=True))
        if size <= _SAMPLE_BYTES or (count < _FEWEST_SAMPLED and size <= 4 * _SAMPLE_BYTES)
    ]


def _example_pairs(examples: Any, columns: Columns) -> Iterable[tuple[str | None, str]]:
    if paths := paths_in(examples):
        table = read_examples(paths, columns)
        yield from zip(table["text"].to_pylist(), table["label"].to_pylist(), strict=True)
    elif isinstance(examples, Mapping):
        for label, texts in examples.items():
            for text in [None, *([texts] if isinstance(texts, str) else texts)]:
                yield _checked_pair((text, label))
    else:
        yield from map(_checked_pair, examples)


def _checked_pair(pair: Any) -> tuple[str | None, str]:
    match pair:
        case (str() | None as text, str() | int() | np.integer() as label):
            return text, str(label)
    raise MasmError(
        "Examples must be a path, a mapping of each label to its texts, or (text, label) pairs."
    )


def _label_details(labels: Any, columns: Columns) -> Iterable[tuple[str, str | None]]:
    if paths := paths_in(labels):
        table: pa.Table = read_labels(paths, columns.encoding)
        for row in table.to_pylist():
            parts = (row["description"], ", ".join(row["synonyms"]))
            yield row["label"], " ".join(filter(None, parts))
    elif isinstance(labels, Mapping):
        yield from ((str(label), description) for label, description in labels.items())
    elif labels is not None:
        yield from ((str(label), None) for label in labels)


def _check_sizes(classes: list[str], texts: list[str]) -> None:
    if len(classes) < 2:
        found = f"only one, '{classes[0]}'" if classes else "none"
        raise MasmError(f"A classifier needs at least two classes, but the examples have {found}.")
    for count, limit, what in (
        (len(classes), MAX_CLASSES, "classes"),
        (len(texts), MAX_EXAMPLES, "examples"),
        (max(map(len, texts), default=0), MAX_TEXT_CHARACTERS, "characters in one example"),
    ):
        if count > limit:
            raise MasmError(f"There are {count:,} {what}, and the limit is {limit:,}.")
