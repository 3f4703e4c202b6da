"""Labelled texts grouped by class, and their split into disjoint sets of classes."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor

from masm_ray.errors import MasmError
from masm_ray.records import Columns, label_key
from masm_ray.records.history import sample_history
from masm_ray.storage import Location, Pattern
from masm_ray.text.excerpts import excerpts

_HELD_OUT_SHARE, _MIN_HELD_OUT, _MAX_HELD_OUT = 0.2, 5, 20


class LabelledTexts:
    """Classes are sorted by name, and each class's texts are contiguous in `texts`."""

    def __init__(self, by_class: Mapping[str, list[str]]) -> None:
        self.by_class = dict(sorted(by_class.items()))
        self.classes = list(self.by_class)
        self.sizes = [len(texts) for texts in self.by_class.values()]
        self.texts = [text for texts in self.by_class.values() for text in texts]

    @classmethod
    def read(
        cls,
        data: Pattern,
        splits: Pattern | None,
        columns: Columns,
        seed: int,
        report: Callable[[str], None],
    ) -> LabelledTexts:
        """Read a bounded sample of each class. The `splits` file may rename the classes."""
        names = {} if splits is None else _read_split_file(splits)[1]
        by_label = sample_history(data, columns, seed, report)
        by_name = {names.get(label_key(label), label): texts for label, texts in by_label.items()}
        if len(by_name) < len(by_label):
            raise MasmError(f"{splits} gives two classes the same name.")
        return cls(by_name)

    @property
    def labels(self) -> Tensor:
        return torch.repeat_interleave(torch.tensor(self.sizes))

    def only(self, classes: Iterable[str]) -> LabelledTexts:
        return LabelledTexts({name: self.by_class[name] for name in classes})

    def spread_sample(self) -> list[str]:
        """At most a thousand evenly spaced texts."""
        return self.texts[:: len(self.texts) // 1000 + 1]

    def within(self, total_bytes: int) -> LabelledTexts:
        """The same texts, with the longest cut to excerpts."""
        cut = iter(excerpts(self.texts, total_bytes))
        return LabelledTexts({name: [next(cut) for _ in t] for name, t in self.by_class.items()})

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.by_class).encode()).hexdigest()


class Splits(NamedTuple):
    train: list[str]
    val: list[str]
    test: list[str]


def read_splits(where: Pattern, classes: Iterable[str]) -> Splits:
    """Read the JSON lists `train`, `val` and `test`, and spell their classes as in `classes`."""
    location, (lists, _) = Location.of(where), _read_split_file(where)
    spelling = {label_key(name): name for name in classes}
    part_of: dict[str, str] = {}
    for part, names in lists.items():
        for name in names:
            if label_key(name) not in spelling:
                raise MasmError(f"{location} lists the class '{name}', which has no texts.")
            if (first := part_of.setdefault(spelling[label_key(name)], part)) != part:
                raise MasmError(f"{location} has the class '{name}' in both {first} and {part}.")
    return Splits(
        *([name for name, at in part_of.items() if at == part] for part in Splits._fields)
    )


def _read_split_file(where: Pattern) -> tuple[dict[str, list[str]], dict[str, str]]:
    """The three lists, and the name of each label that is a code (the first, if it has many)."""
    location = Location.of(where)
    try:
        content = json.loads(location.read_bytes())
        lists = {part: content.get(part, []) for part in Splits._fields}
        if not any(lists.values()) or not all(isinstance(each, list) for each in lists.values()):
            raise ValueError
        names = {
            label_key(label): (name[0] if isinstance(name, list) else name).strip()
            for label, name in content.get("names", {}).items()
        }
    except ValueError, AttributeError, TypeError, IndexError:
        raise MasmError(
            f"{location} must be a JSON object with lists of classes named train, val and test, "
            "and may have an object of names."
        ) from None
    named = {
        part: [names.get(label_key(label), label) for label in map(str, labels)]
        for part, labels in lists.items()
    }
    return named, names


def hold_out(classes: list[str], seed: int) -> list[str]:
    """Choose the validation classes: a fifth of all, from 5 to 20, but never over half."""
    wanted = min(max(round(_HELD_OUT_SHARE * len(classes)), _MIN_HELD_OUT), _MAX_HELD_OUT)
    return Random(seed).sample(sorted(classes), min(wanted, len(classes) // 2))
