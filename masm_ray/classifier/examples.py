"""The labelled texts and the classes that a classifier is fitted on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple, Self

import numpy as np

from masm_ray.classifier.hierarchy import Hierarchy
from masm_ray.records import Origin
from masm_ray.text.class_names import describe_class
from masm_ray.text.terms import Array

Label = str | int

_DESCRIPTION_WEIGHT = 3.0


class Example(NamedTuple):
    """A labelled text. Its weight is shared evenly among its labels."""

    text: str
    labels: tuple[Label, ...]
    origin: Origin = Origin.PERSON
    weight: float = 1.0

    @classmethod
    def describing(cls, label: Label, description: str) -> Self:
        """A model's description of a class, which then stands or falls with its other texts."""
        text = describe_class(str(label), description)
        return cls(text, (label,), Origin.INVENTED, _DESCRIPTION_WEIGHT)


@dataclass(frozen=True)
class ExampleSet:
    """The classes, sorted; a person's description of each, if any; and the examples.

    `origin_weights` multiply the weights of the examples that no person labelled. Under
    `multi_label`, an example has all the labels that apply to its text. If the set is
    `from_groups`, most examples are the typical records of a sheet from `masm discover`.
    """

    classes: list[Label]
    descriptions: list[str | None]
    rows: list[Example]
    origin_weights: Mapping[Origin, float] = field(default_factory=dict)
    multi_label: bool = False
    from_groups: bool = False

    def with_rows(self, more: Iterable[Example]) -> Self:
        """People's examples come first, and overrule any other label of the same text."""
        rows = [*self.rows, *more]
        people = [row for row in rows if row.origin == Origin.PERSON]
        others = dict.fromkeys(row for row in rows if row.origin != Origin.PERSON)
        decided = {text_key(row.text) for row in people} if others else set()
        return replace(self, rows=people + [r for r in others if text_key(r.text) not in decided])

    def without(self, *origins: Origin) -> Self:
        return replace(self, rows=[row for row in self.rows if row.origin not in origins])

    @cached_property
    def texts(self) -> list[str]:
        return [example.text for example in self.rows]

    @cached_property
    def class_numbers(self) -> dict[Label, int]:
        return {label: number for number, label in enumerate(self.classes)}

    @property
    def described_names(self) -> dict[str, str | None]:
        return dict(zip(map(str, self.classes), self.descriptions, strict=True))

    @property
    def class_texts(self) -> list[str]:
        """What the encoder reads for each class."""
        return list(map(describe_class, map(str, self.classes), self.descriptions, strict=True))

    @cached_property
    def hierarchy(self) -> Hierarchy | None:
        return Hierarchy.of(list(map(str, self.classes)))

    @property
    def labelled_by_people(self) -> list[int]:
        return [row for row, example in enumerate(self.rows) if example.origin == Origin.PERSON]

    def weights(self) -> Array:
        weights = [row.weight * self.origin_weights.get(row.origin, 1) for row in self.rows]
        # Its labels share an example's weight, but a text that has more of them also says more.
        sizes = [len(row.labels) for row in self.rows] if self.multi_label else 1
        return np.array(np.multiply(weights, np.sqrt(sizes)), np.float32)

    def targets(self) -> Array:
        """(examples, classes), where each row adds up to 1."""
        matrix = np.zeros((len(self.rows), len(self.classes)), np.float32)
        for row, (_, labels, _, _) in zip(matrix, self.rows, strict=True):
            row[[self.class_numbers[label] for label in labels]] = 1 / len(labels)
        return matrix


def text_key(text: str) -> str:
    """A hash that texts share if they differ only in case and spacing."""
    plain = " ".join(text.split()).casefold()
    return blake2b(plain.encode(errors="surrogatepass"), digest_size=8).hexdigest()
