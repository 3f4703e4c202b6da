"""From logits to the chance that an answer is right."""

from typing import NamedTuple, Self

import numpy as np

from masm_ray.text.terms import Array

_CANDIDATES = np.geomspace(0.05, 20, 61)
# How many examples' worth of evidence it takes to move a scale far from where it starts.
_CAUTION = 3.0
# Where labels are noisy, a long lead says less: the slope is this times the accuracy.
_STEEPNESS = 4.4


class Curve(NamedTuple):
    """Confidence rises with the root of the best logit's lead, from `floor` to `ceiling`.

    The lead ranks right answers above wrong ones better than a softmax's peak does.
    """

    slope: float
    offset: float
    floor: float
    ceiling: float

    @classmethod
    def fit(cls, leads: Array, accuracy: float, classes: int, ceiling: float) -> Self:
        """The curve under which records with these leads have a mean confidence of `accuracy`."""
        slope = _STEEPNESS * accuracy / max(float(leads.mean()), 1e-6) ** 0.5
        low, high = -12.0, 6.0
        for _ in range(30):
            curve = cls(slope, (low + high) / 2, 1 / classes, max(ceiling, 1 / classes))
            too_sure = curve.confidence(leads).mean() > accuracy
            low, high = (low, curve.offset) if too_sure else (curve.offset, high)
        return curve

    def confidence(self, leads: Array) -> Array:
        rise = sigmoid(self.slope * np.sqrt(leads) + self.offset)
        confidence: Array = self.floor + (self.ceiling - self.floor) * rise
        return confidence


def beliefs(logits: Array, best: Array, confidence: Array) -> Array:
    """Each class's probability. The others share what `confidence` leaves, and never pass it."""
    rows, others = np.arange(len(best)), logits.shape[1] - 1
    rest = logits.copy()
    rest[rows, best] = -np.inf
    left = (1 - confidence)[:, None]
    even, uneven = left / others, left * softmax(rest)
    room = np.maximum(confidence[:, None] - even, 0)
    kept = np.minimum(room / np.maximum(uneven.max(1, keepdims=True) - even, 1e-9), 1)
    shares: Array = np.minimum(even + kept * (uneven - even), confidence[:, None])
    shares[rows, best] = confidence
    return shares


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(1, keepdims=True))
    probabilities: Array = odds / odds.sum(1, keepdims=True)
    return probabilities


def sigmoid(values: Array) -> Array:
    squashed: Array = 0.5 + 0.5 * np.tanh(values / 2)
    return squashed


def best_scale(scores: Array, truth: Array, start: float, noise: float = 0.0) -> float:
    """The factor on held-out `scores` that makes `truth`, rows of probabilities, likeliest.

    With chance `noise`, a label is drawn at random instead.
    """

    def loss(factor: float) -> float:
        chances = (1 - noise) * softmax(np.float32(factor * start) * scores)
        likelihood = (truth * np.log(chances + max(noise / scores.shape[1], 1e-30))).sum()
        return float(_CAUTION * np.log(factor) ** 2 - likelihood)

    return float(start * min(_CANDIDATES, key=loss))
