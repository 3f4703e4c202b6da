"""The calibrator: from a model's raw scores to the probability that its answer is right."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numba import njit

from masm_ray.text.terms import Array

# At the top of this range, the better of two tied classes is right half of the time.
OFFSETS = (-12.0, 0.0)
_LOG_FACTORS = (-3.0, 3.0)
# How many examples' worth of evidence it takes to move a temperature far from its prior.
_PRIOR_STRENGTH = 3.0


class Top(NamedTuple):
    """For each record: the best class, and how far its score is above the next and the mean."""

    best: Array
    margin: Array
    height: Array
    match: Array  # 1 or more where the record matches that class well: see match.py


def top_class(scores: Array) -> Top:
    best, margin, height = _best_two(scores)
    return Top(best, margin, height, np.full(len(scores), np.inf, np.float32))


@dataclass(frozen=True)
class Calibrator:
    """Confidence is a logistic curve in the root of the margin, from `floor` to `ceiling`.

    The margin ranks right answers above wrong ones better than a softmax's peak does. A weak
    match lowers the curve in proportion.
    """

    inverse_temperature: float
    slope: float
    offset: float
    floor: float
    ceiling: float

    @classmethod
    def fit(
        cls,
        top: Top,
        *,
        accuracy: float,
        classes: int,
        inverse_temperature: float,
        ceiling: float,
        slope: float,
        typical_margin: float,
    ) -> Self:
        """The curve under which the records of `top` have a mean confidence of `accuracy`."""
        from scipy.optimize import minimize_scalar

        # Where labels are noisy, a wide margin says less.
        slope *= accuracy / max(inverse_temperature * typical_margin, 1e-6) ** 0.5
        start = cls(inverse_temperature, slope, 0, 1 / classes, max(ceiling, 1 / classes))
        top = top._replace(margin=top.margin.astype(float))

        def miss(offset: float) -> float:
            return abs(float(replace(start, offset=offset).confidence(top).mean()) - accuracy)

        return replace(start, offset=float(minimize_scalar(miss, bounds=OFFSETS).x))

    def confidence(self, top: Top) -> Array:
        slope = self.slope * self.inverse_temperature**0.5
        rise = sigmoid(slope * np.sqrt(top.margin) + self.offset) * np.minimum(top.match, 1)
        confidence: Array = self.floor + (self.ceiling - self.floor) * rise
        return confidence

    def probabilities(self, scores: Array, best: Array, confidence: Array) -> Array:
        """(records, classes). The others share what `confidence` leaves, and stay below it."""
        rows, rest = np.arange(len(best)), scores * self.inverse_temperature
        rest[rows, best] = -np.inf
        left, limit = (1 - confidence)[:, None], np.nextafter(confidence, 0)[:, None]
        even, uneven = left / (scores.shape[1] - 1), left * softmax(rest)
        room = np.maximum(limit - even, 0)
        kept = np.minimum(room / np.maximum(uneven.max(1, keepdims=True) - even, 1e-9), 1)
        shares: Array = np.minimum(even + kept * (uneven - even), limit)
        shares[rows, best] = confidence
        return shares


def fit_inverse_temperature(scores: Array, targets: Array, prior: float, noise: float = 0) -> float:
    """Temperature scaling (Guo et al., 2017): the factor on `scores` that best gives `targets`.

    With probability `noise`, a label is taken to be drawn at random instead.
    """
    from scipy.optimize import minimize_scalar

    def loss(log_factor: float) -> float:
        probabilities = (1 - noise) * softmax(prior * np.exp(log_factor) * scores.astype(float))
        likelihood = (targets * np.log(probabilities + max(noise / scores.shape[1], 1e-30))).sum()
        return float(_PRIOR_STRENGTH * log_factor**2 - likelihood)

    return prior * float(np.exp(minimize_scalar(loss, bounds=_LOG_FACTORS).x))


# Predictions need these two, and importing SciPy for them would slow every start.
def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(1, keepdims=True))
    probabilities: Array = odds / odds.sum(1, keepdims=True)
    return probabilities


def sigmoid(values: Array) -> Array:
    squashed: Array = 0.5 + 0.5 * np.tanh(values / 2)
    return squashed


@njit(cache=True, nogil=True)
def _best_two(scores: Array) -> Any:
    best, margin = np.empty(len(scores), np.int32), np.empty(len(scores), np.float32)
    height = np.empty_like(margin)
    for row in range(len(scores)):
        total = np.float32(0)
        first, second, place = np.float32(-np.inf), np.float32(-np.inf), 0
        for column in range(scores.shape[1]):
            value = scores[row, column]
            total += value
            place = column if value > first else place
            first, second = max(first, value), max(second, min(first, value))
        best[row], margin[row] = place, first - second
        height[row] = first - total / np.float32(scores.shape[1])
    return best, margin, height
