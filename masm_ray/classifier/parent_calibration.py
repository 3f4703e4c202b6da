"""The probability that a record's parent is right, where classes are nested."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from masm_ray.classifier.calibration import fit_inverse_temperature, sigmoid, softmax
from masm_ray.classifier.hierarchy import Hierarchy
from masm_ray.text.terms import Array

_EPSILON = 1e-6


@dataclass(frozen=True)
class ParentCalibrator:
    """A softmax, summed over the parent's classes, and then Platt scaling.

    The classes' own calibrated probabilities will not do. They hold back a share for every class,
    however remote, while most mistakes are in fact among siblings.
    """

    inverse_temperature: float
    slope: float = 1.0
    offset: float = 0.0
    ceiling: float = 0.99

    def for_student(self, scale: float, own: Array, taught: Array, hierarchy: Hierarchy) -> Self:
        """The student's scores are about `scale` times the teacher's, for the same records."""
        from scipy.optimize import minimize

        targets, prior = self.probabilities(taught), self.inverse_temperature / scale
        start = replace(self, inverse_temperature=fit_inverse_temperature(own, targets, prior))
        best = hierarchy.best_classes(shares := start.probabilities(own))
        log_odds = _logit(hierarchy.parent_sums(shares, best))
        wanted = hierarchy.parent_sums(targets, best)

        def loss(curve: Array) -> float:
            logits = curve[0] * log_odds + curve[1]
            drift = np.square(curve - (1, 0)).sum()  # so that few records give a sane curve
            return float((np.logaddexp(0, logits) - wanted * logits).sum() + drift)

        slope, offset = minimize(loss, (1, 0), bounds=[(0.1, 3), (-3, 3)]).x.tolist()
        return replace(start, slope=slope, offset=offset)

    def probabilities(self, scores: Array) -> Array:
        return softmax(self.inverse_temperature * scores)

    def confidence(self, parent_sums: Array) -> Array:
        return sigmoid(self.slope * _logit(parent_sums) + self.offset).clip(max=self.ceiling)


def _logit(shares: Array) -> Array:
    shares = shares.astype(float).clip(_EPSILON, 1 - _EPSILON)
    log_odds: Array = np.log(shares / (1 - shares))
    return log_odds
