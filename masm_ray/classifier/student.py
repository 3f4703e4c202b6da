"""The fast half of a classifier: a linear model over words and pairs of words."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numba import njit
from safetensors.numpy import load, save

from masm_ray.classifier.calibration import Curve
from masm_ray.text.lexicon import Lexicon
from masm_ray.text.terms import Array


class Choices(NamedTuple):
    """For each record: the best class, and its logit's lead over the next."""

    best: Array
    lead: Array


def choose(logits: Array) -> Choices:
    return Choices(*_best_two(logits))


@njit(cache=True, nogil=True)
def _best_two(logits: Array) -> Any:
    best, lead = np.empty(len(logits), np.int32), np.empty(len(logits), np.float32)
    for row in range(len(logits)):
        first, second, place = np.float32(-np.inf), np.float32(-np.inf), 0
        for column in range(logits.shape[1]):
            value = logits[row, column]
            place = column if value > first else place
            first, second = max(first, value), max(second, min(first, value))
        best[row], lead[row] = place, first - second
    return best, lead


def sureness(lead: Array, familiar: Array) -> Array:
    """A lead counts for less when few of the record's terms are known."""
    product: Array = lead * familiar
    return product


class Reading(NamedTuple):
    """`familiar` is a text's share of known terms, and NaN when it has no word."""

    logits: Array
    newness: Array
    familiar: Array


@dataclass(frozen=True)
class Student:
    """`weights` has a column for each class, then one for the teacher's measure of newness.

    Records whose `sureness` is at most `doubt` go to the teacher at `balanced` effort. Those less
    familiar than `least_familiar` are strange.
    """

    lexicon: Lexicon
    weights: Array
    bias: Array
    curve: Curve
    doubt: float = np.inf
    least_familiar: float = 0.0
    familiar_spread: float = 1.0

    def read(self, texts: pa.LargeStringArray) -> Reading:
        outputs, familiar = self.lexicon.project(texts, self.weights)
        return Reading(outputs[:, :-1] + self.bias[:-1], outputs[:, -1] + self.bias[-1], familiar)

    def strangeness(self, familiar: Array) -> Array:
        return (self.least_familiar - np.nan_to_num(familiar)) / self.familiar_spread

    def to_buffer(self) -> pa.Buffer:
        thresholds = np.array([self.doubt, self.least_familiar, self.familiar_spread])
        arrays = {"weights": self.weights, "bias": self.bias, "thresholds": thresholds}
        return pa.py_buffer(save(arrays | {"curve": np.array(self.curve)} | self.lexicon.arrays()))

    @classmethod
    def from_buffer(cls, buffer: pa.Buffer) -> Self:
        arrays = load(buffer.to_pybytes())
        lexicon = Lexicon(*(arrays[name] for name in Lexicon.ARRAYS))
        curve, thresholds = Curve(*arrays["curve"].tolist()), arrays["thresholds"].tolist()
        return cls(lexicon, arrays["weights"], arrays["bias"], curve, *thresholds)
