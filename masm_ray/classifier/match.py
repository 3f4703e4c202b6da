"""How well a record matches its best class, beside the records that the class usually gets.

A record of a type that the fit never saw may still be much nearer to one class than to the rest,
so its margin is wide. But its best score is low, and it is unfamiliar: to the student it has few
known terms, and to the teacher no known text is close to it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from masm_ray.classifier.calibration import Top, top_class
from masm_ray.config import FitConfig
from masm_ray.text.terms import Array

# A class with few records takes its usual strength from all classes, as if from this many more.
_SHRINKAGE = 10
_MIN_RECORDS = 5


@dataclass(frozen=True)
class Match:
    """A match's strength is the height of the best score above the mean, times familiarity."""

    min_strengths: Array  # for each class, that of the weakest good match

    @classmethod
    def fit(cls, scores: Array, familiarity: Array, config: FitConfig) -> Self | None:
        """From records that the model had not seen. None if there are too few."""
        if len(scores) < _MIN_RECORDS:
            return None
        top = top_class(scores)
        strengths = top.height * familiarity.clip(min=0)
        sums, counts = (np.bincount(top.best, w, scores.shape[1]) for w in (strengths, None))
        usual = ((sums + _SHRINKAGE * strengths.mean()) / (counts + _SHRINKAGE)).clip(min=1e-6)
        weak = np.quantile(strengths / usual[top.best], config.weak_match_share)
        return cls((usual * np.clip(weak, 1e-3, config.good_match)).astype(np.float32))


def matched_top(match: Match | None, scores: Array, familiarity: Array) -> Top:
    """`top_class`, with how well each record matches. With no `match`, all of them match well."""
    top = top_class(scores)
    if match is None:
        return top
    return top._replace(match=top.height * familiarity.clip(min=0) / match.min_strengths[top.best])
