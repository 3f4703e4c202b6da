"""The confidence above which records can be filed unseen, by Learn-then-Test.

Angelopoulos et al. 2021, "Learn then Test: Calibrating Predictive Algorithms to Achieve Risk
Control". Each candidate threshold gets an exact binomial test of "the precision above it is too
low", and the tests share one risk, so that the lowest candidate that passes can be trusted.

MAPIE has the method too, but not the fallback procedure below, and its controller takes a model
and its inputs rather than stored answers.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import bdtrc

from masm_ray.results.audits.shares import RISK
from masm_ray.text.terms import Array

NEVER_FILED = -1.0  # stands for the confidence of a record that no threshold applies to
_LEVELS = np.arange(10_001) / 10_000  # the thresholds that there can be
_CANDIDATES = 50
# The first test expects this many times the fewest records that could pass, to allow for chance.
_FIRST_START = 1.5
_LARGER_SAMPLES = 1.1 ** np.arange(1, 40)  # as multiples of the present one


def confidence_histogram(confidences: Array) -> Array:
    """Counts that can be added up over blocks. It compares in 32 bits, as the results do."""
    levels = np.searchsorted(_LEVELS.astype(np.float32), confidences.astype(np.float32), "right")
    return np.bincount(levels, minlength=len(_LEVELS) + 1)


@dataclass(frozen=True)
class Candidates:
    """Thresholds from the highest down, and the share of all records at or above each.

    `tried` counts the sample's records at or above each, `right` those that were right, and `size`
    the whole sample.
    """

    thresholds: Array
    shares: Array
    tried: Array
    right: Array
    size: int

    @classmethod
    def of(cls, histogram: Array, confidences: Array, is_right: Array) -> Self:
        """The thresholds are quantiles of all the records' confidences, so owe nothing to labels.

        `confidences` and `is_right` are those of a random sample of the records in `histogram`.
        """
        counts = histogram[:0:-1].cumsum()
        quantiles = np.arange(1, _CANDIDATES + 1) / _CANDIDATES * counts[-1]
        chosen = np.unique(np.searchsorted(counts, quantiles))
        tried, right = (
            confidence_histogram(own)[:0:-1].cumsum()[chosen]
            for own in (confidences, confidences[is_right])
        )
        shares = counts[chosen] / max(histogram.sum(), 1)
        return cls(_LEVELS[::-1][chosen], shares, tried, right, len(confidences))

    def lowest_safe(self, precision: float) -> int | None:
        """The index of the lowest threshold that has this precision, with 95% confidence.

        The fallback procedure (Wiens 2003) goes down the thresholds. A test that passes hands its
        risk on to the next, and one that fails loses it. A single such chain would often end early
        by bad luck, so the risk is split among starts that each expect twice as many records.
        """
        p_values = bdtrc(self.right - 1, self.tried, precision)
        doublings = 2 ** np.arange(math.ceil(math.log2(self.size + 2)))
        wanted = _FIRST_START * _fewest_that_can_pass(precision) * doublings
        starts = set(np.searchsorted(self.shares * self.size, wanted).tolist())
        starts = starts - {len(self.shares)} or {len(self.shares) - 1}
        lowest, risk = None, 0.0
        for index, p_value in enumerate(p_values):
            risk += RISK / len(starts) * (index in starts)
            if risk and p_value <= risk:
                lowest = index
            else:
                risk = 0.0
        return lowest

    def size_needed(self, precision: float) -> int | None:
        """About how large a sample like this one would give a threshold. None if none would."""
        if not self.shares[-1]:
            return None
        fewest = math.ceil(_fewest_that_can_pass(precision) / self.shares[-1])
        if self.size < fewest:  # It says too little of what a larger one would be like.
            return math.ceil(2 * _FIRST_START * fewest)
        rates = (self.right + 0.5) / (self.tried + 1)  # A short run without errors may be luck.
        for size in (self.size * _LARGER_SAMPLES).astype(int).tolist():
            tried = (size * self.shares).astype(int)
            larger = Candidates(
                self.thresholds, self.shares, tried, (rates * tried).astype(int), size
            )
            if larger.lowest_safe(precision) is not None:
                return size
        return None


def _fewest_that_can_pass(precision: float) -> int:
    return math.ceil(math.log(RISK) / math.log(precision))
