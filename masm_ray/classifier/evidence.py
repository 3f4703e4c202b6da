"""What the student or the teacher makes of some records, and how sure it is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from masm_ray.classifier.calibration import Calibrator, Top, sigmoid
from masm_ray.classifier.multi_label import LabelCalibrator, label_margin
from masm_ray.classifier.parent_calibration import ParentCalibrator
from masm_ray.config import FitConfig
from masm_ray.text.terms import Array

_MAX_CONFIDENCE_IF_UNKNOWN = 0.5
# By default a weak match calls for review, and a very weak one is unknown.
_MATCHES, _NOVELTY_AT_MATCHES = (0, 0.4, 1, 1.3), (0.75, 0.5, 0.4, 0)


@dataclass(frozen=True)
class Threshold:
    """The value below which a record is unusual, and the spread of the usual ones."""

    value: float
    spread: float

    def shortfall(self, values: Array) -> Array:
        return (self.value - values) / self.spread


@dataclass(frozen=True)
class Evidence:
    """One model's scores for some records, with the signs that they fit no class.

    `novel_class` is high for a kind of dispute that has no class, and `out_of_domain` for a text
    that is no dispute at all. Both are in standard deviations past their threshold.
    """

    answered_by: str
    calibrator: Calibrator
    scores: Array
    top: Top
    novel_class: Array
    out_of_domain: Array
    rejected: Array
    label_calibrator: LabelCalibrator | None = None  # only a multi-label classifier has one
    parent_calibrator: ParentCalibrator | None = None  # and only one of nested classes

    def rated(self, config: FitConfig) -> tuple[Array, Array]:
        """Confidence and novelty. Out of the domain, an answer is no better than a random one."""
        by_match = np.interp(self.top.match, _MATCHES, _NOVELTY_AT_MATCHES).astype(np.float32)
        novelty = np.maximum(sigmoid(np.maximum(self.novel_class, self.out_of_domain)), by_match)
        calibrated, floor = self.calibrator.confidence(self.top), self.calibrator.floor
        confidence = floor + self._in_domain * (calibrated - floor)
        unknown = novelty >= config.unknown_from_novelty
        np.minimum(confidence, _MAX_CONFIDENCE_IF_UNKNOWN, out=confidence, where=unknown)
        return confidence.astype(np.float32, copy=False), novelty

    def shares(self, confidence: Array, is_unknown: Array) -> Array:
        """Each class's probability, given what `rated` found."""
        if not self.label_calibrator:
            return self.calibrator.probabilities(self.scores, self.top.best, confidence)
        shares: Array = self._of_labels * self.trust(self._of_labels, is_unknown)[:, None]
        return shares

    def trust(self, confidences: Array, is_unknown: Array) -> Array:
        """The factor that lowers each record's other `confidences` as `rated` lowers its first."""
        kept: Array = self._in_domain.astype(np.float32).clip(min=self.calibrator.floor)
        highest = confidences[is_unknown].max(axis=tuple(range(1, confidences.ndim)))
        most = (1 - 1e-6) * _MAX_CONFIDENCE_IF_UNKNOWN / highest.clip(min=1e-6)
        kept[is_unknown] = np.minimum(kept[is_unknown], most)
        return kept

    def probabilities(self, config: FitConfig) -> Array:
        confidence, novelty = self.rated(config)
        shares = self.shares(confidence, novelty >= config.unknown_from_novelty)
        shares[self.rejected] = np.nan
        return shares

    def margin(self, config: FitConfig) -> Array:
        """How far each answer is from being another."""
        return label_margin(self._of_labels, config) if self.label_calibrator else self.top.margin

    @property
    def _in_domain(self) -> Array:
        return sigmoid(-3 * self.out_of_domain)

    @cached_property
    def _of_labels(self) -> Array:
        assert self.label_calibrator
        return self.label_calibrator.probabilities(self.scores)
