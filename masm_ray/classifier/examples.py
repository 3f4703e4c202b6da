"""The labelled texts and the classes that a classifier is fitted on."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from masm_ray.text.class_names import describe_class
from masm_ray.text.terms import Array

Label = str | int


class Origin(StrEnum):
    """Where a label came from. Only a person's counts as evidence of accuracy."""

    PERSON = "person"
    MODEL = "model"
    INVENTED = "invented"


class Example(NamedTuple):
    """A labelled text. Its weight is shared evenly among its labels."""

    text: str
    labels: tuple[Label, ...]
    origin: Origin = Origin.PERSON
    weight: float = 1.0


@dataclass(frozen=True)
class ExampleSet:
    """The classes, sorted; the user's description of each, if any; and the examples."""

    classes: list[Label]
    descriptions: list[str | None]
    rows: list[Example]

    @cached_property
    def texts(self) -> list[str]:
        return [example.text for example in self.rows]

    @cached_property
    def class_numbers(self) -> dict[Label, int]:
        return {label: number for number, label in enumerate(self.classes)}

    @property
    def class_texts(self) -> list[str]:
        """What the encoder reads for each class."""
        return list(map(describe_class, map(str, self.classes), self.descriptions))

    @property
    def labelled_by_people(self) -> list[int]:
        return [row for row, example in enumerate(self.rows) if example.origin == Origin.PERSON]

    def targets(self) -> Array:
        """(examples, classes), where each row adds up to 1."""
        matrix = np.zeros((len(self.rows), len(self.classes)), np.float32)
        for row, (_, labels, _, _) in zip(matrix, self.rows, strict=True):
            row[[self.class_numbers[label] for label in labels]] = 1 / len(labels)
        return matrix
