"""Labelled texts grouped by class, and their split into disjoint sets of classes."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor

from masm_ray.errors import MasmError
from masm_ray.records import label_key
from masm_ray.storage import Location, Pattern

_HELD_OUT_SHARE, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 0.2, 5, 20


class LabelledTexts:
    """Classes are sorted by name, and each class's texts are neighbours in `texts`."""

    def __init__(self, by_class: Mapping[str, list[str]]) -> None:
        self.by_class = dict(sorted(by_class.items()))
        self.classes = list(self.by_class)
        self.sizes = [len(texts) for texts in self.by_class.values()]
        self.texts = [text for texts in self.by_class.values() for text in texts]

    @property
    def labels(self) -> Tensor:
        return torch.repeat_interleave(torch.tensor(self.sizes))

    def only(self, classes: Iterable[str]) -> "LabelledTexts":
        return LabelledTexts({name: self.by_class[name] for name in classes})

    def spread_sample(self) -> list[str]:
        """About a thousand texts, from all over."""
        return self.texts[:: len(self.texts) // 1000 + 1]

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.by_class).encode()).hexdigest()


class Splits(NamedTuple):
    train: list[str]
    val: list[str]
    test: list[str]


def read_splits(where: Pattern, classes: Iterable[str]) -> Splits:
    """A JSON object with lists `train`, `val` and `test`, spelled as in `classes`."""
    location = Location.of(where)
    try:
        content = json.loads(location.read_bytes())
        lists = {part: content.pop(part, []) for part in Splits._fields}
        if not any(lists.values()) or not all(isinstance(each, list) for each in lists.values()):
            raise ValueError
    except (ValueError, AttributeError, TypeError):
        raise MasmError(
            f"{location} must be a JSON object with lists of classes named train, val and test."
        ) from None
    spelling = {label_key(name): name for name in classes}
    home: dict[str, str] = {}
    for part, names in lists.items():
        for name in map(str, names):
            if label_key(name) not in spelling:
                raise MasmError(f"{location} lists the class '{name}', which has no texts.")
            if (first := home.setdefault(spelling[label_key(name)], part)) != part:
                raise MasmError(f"{location} has the class '{name}' in both {first} and {part}.")
    return Splits(*([name for name in home if home[name] == part] for part in Splits._fields))


def hold_out(classes: list[str], seed: int) -> list[str]:
    """Classes to validate on: a fifth, from 5 to 20, but never over half."""
    wanted = min(max(round(_HELD_OUT_SHARE * len(classes)), _FEWEST_HELD_OUT), _MOST_HELD_OUT)
    return Random(seed).sample(sorted(classes), min(wanted, len(classes) // 2))
