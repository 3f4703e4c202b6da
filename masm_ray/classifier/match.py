"""How well a record matches its best class, beside the records that the class usually gets.

A record of a type that the fit never saw may still be much nearer to one class than to the rest,
so its margin is wide. But its best score is low.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from masm_ray.classifier.calibration import Top
from masm_ray.config import FitConfig
from masm_ray.text.terms import Array

# A class with few records takes its usual height from all classes, as if from this many more.
_SHRINKAGE = 10
_MIN_RECORDS = 5
# From a height, as a multiple of the least good one, to `Evidence`'s scale. At 1 novelty is 0.4.
_RATIOS, _DEVIATIONS = (0, 0.4, 1, 1.5, 3), (1, 0, -0.405, -3, -6)


@dataclass(frozen=True)
class Match:
    min_heights: Array  # for each class, the least `Top.height` of a good match

    @classmethod
    def fit(cls, top: Top, classes: int, config: FitConfig) -> Self | None:
        """From records that the model had not seen. None if there are too few."""
        if len(top.best) < _MIN_RECORDS:
            return None
        sums, counts = (np.bincount(top.best, w, classes) for w in (top.height, None))
        usual = ((sums + _SHRINKAGE * top.height.mean()) / (counts + _SHRINKAGE)).clip(min=1e-6)
        weak = np.quantile(top.height / usual[top.best], config.weak_match_share)
        least = usual * np.clip(weak, 1e-3, config.good_match)
        return cls(least.astype(np.float32))

    def judge(self, top: Top) -> tuple[Top, Array]:
        """`top` with a narrower margin where the match is weak, and each record's novelty by it."""
        ratios = top.height / self.min_heights[top.best]
        novelty = np.interp(ratios, _RATIOS, _DEVIATIONS).astype(np.float32)
        return top._replace(margin=top.margin * np.minimum(ratios, 1) ** 2), novelty


def judged(match: Match | None, top: Top) -> tuple[Top, Array]:
    """`Match.judge`, where with no `match` every record matches well."""
    return match.judge(top) if match else (top, np.full(len(top.best), -np.inf, np.float32))
