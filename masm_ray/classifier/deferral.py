"""The deferral policy: which records the student passes to the teacher."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from masm_ray.config import FitConfig
from masm_ray.effort import Effort
from masm_ray.text.terms import Array

_SMALL_CORPUS = 500


class StudentTest(NamedTuple):
    """How the student did on corpus records that it had not seen.

    A regret is the probability of being right that, in the teacher's view, the student gave away.
    """

    margin: Array
    coverage: Array
    regret: Array
    record_bytes: float


@dataclass(frozen=True)
class DeferralPolicy:
    """Defers where margin times vocabulary coverage is at most `threshold`: by default, always.

    Also below `min_coverage`, since the teacher can read words that the corpus did not have.
    """

    threshold: float = np.inf
    expected_share: float = 1.0
    min_coverage: float | None = None

    @classmethod
    def fit(cls, test: StudentTest | None, config: FitConfig) -> Self:
        """Defer the least certain records while the student loses too much and deferring pays.

        It pays when the expected gain in accuracy is worth the teacher's time, which grows with
        the record's length. A student that could not be tested is never relied on.
        """
        if test is None:
            return cls()
        certainty, count = test.margin * test.coverage, len(test.margin)
        order = np.argsort(certainty, kind="stable")
        regained = np.concatenate([[0], np.cumsum(test.regret[order])])
        cost = max(0.01 * test.record_bytes**0.5, config.min_deferral_cost)
        cost = min(cost, config.max_deferral_cost)
        needed = np.argmax(regained[-1] - regained <= config.tolerated_loss * count)
        worthwhile = np.argmax(regained - cost * np.arange(count + 1))
        # A student taught on a small corpus hardly knows the rare classes, which accuracy hides.
        # And it knows so few words that the corpus's own records look as strange as any others.
        is_small = count < _SMALL_CORPUS
        at_least = config.small_corpus_deferral * count if is_small else 0
        deferred = int(max(min(needed, worthwhile), at_least))
        threshold = float(certainty[order[deferred - 1]]) if deferred else 0.0
        least = config.deferral_coverage * (1 if is_small else float(np.median(test.coverage)))
        share = np.mean((certainty <= threshold) | (test.coverage < least))
        return cls(threshold, float(share), least)

    def defers(self, margin: Array, coverage: Array, effort: Effort | str) -> Array:
        if effort != Effort.BALANCED:
            return np.full(len(margin), effort == Effort.THOROUGH)
        return (margin * coverage <= self.threshold) | (coverage < (self.min_coverage or 0))

    def describe(self, config: FitConfig) -> str:
        if self.threshold == np.inf:
            return (
                f"With under {config.min_corpus_records:,} corpus records the fast model cannot be "
                "tested, so the slow one will classify everything. For large runs, give a corpus."
            )
        return (
            f"The fast model will classify about {1 - self.expected_share:.1%} of new records, and "
            "pass those it is least sure of to the slow one."
        )
