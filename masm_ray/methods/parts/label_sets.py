"""From class scores to the probability of each label, where a record may have several.

Labels come in sets: a case about maintenance is nearly always about a child too. So whole sets
compete in one softmax, as in the label powerset method (Tsoumakas and Katakis, 2007), and a label's
probability is that of the sets that hold it. A set needs no examples of its own, since its score
is the sum of its classes' scores, scaled to the length of one.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, combinations
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numba import njit
from numpy import float32

from masm_ray.config import FitConfig
from masm_ray.records.origin import Origin
from masm_ray.text.terms import Array

if TYPE_CHECKING:
    from masm_ray.episodes.task import Task

_MAX_SETS = 400
# In examples' worth: for each label alone, and for each example's set less one of its labels.
_ALONE, _SUBSET = 1.0, 0.5
# For all new pairs together: for each example with several labels or, if that is more, for each.
_NEW_AMONG_SEVERAL, _NEW_AMONG_ALL = 1.5, 0.15
_PAIRED_CLASSES = 4
# Classes whose scores rise together add less to each other. The estimate of that is shrunk.
_CORRELATION_WEIGHT, _MIN_TO_CORRELATE = 0.5, 30
_BLOCK = 64
# No fast math, so a record gets the same bits at any place in a block.
_COMPILED = {"cache": True, "nogil": True, "error_model": "numpy"}


@dataclass(frozen=True)
class LabelSets:
    """The sets are each class alone, those that examples have, and pairs of a record's best."""

    classes: Array  # those of each listed set, one set after another
    starts: Array
    log_counts: Array
    lengths: Array  # of each listed set's summed scores, where one class's have 1
    log_shares: Array  # two classes' add up to the log count of their pair
    correlations: Array  # (classes, classes)
    inverse_temperature: float

    @classmethod
    def fit(cls, task: Task, scores: Array, config: FitConfig, hidden: Array | None = None) -> Self:
        """From the task's examples, less the `hidden` rows. `scores` are of typical records."""
        # An invented text is written for one class, whatever real records are like.
        is_counted = ~task.is_from(Origin.INVENTED).numpy()
        is_counted[[] if hidden is None else hidden] = False
        has_label = task.targets.numpy()[is_counted] > 0
        counts = _counted_sets(has_label)
        centred = scores - scores.mean(1, keepdims=True)
        correlations = np.eye(scores.shape[1], dtype=float32)
        if len(scores) >= _MIN_TO_CORRELATE:
            standard = (centred - centred.mean(0)) / centred.std(0).clip(min=1e-6)
            correlations = (_CORRELATION_WEIGHT * standard.T @ standard / len(scores)).astype("f")
            np.fill_diagonal(correlations, 1)
        several = int((has_label.sum(1) > 1).sum())
        new = max(_NEW_AMONG_SEVERAL * several, _NEW_AMONG_ALL * sum(counts.values()))
        shares = has_label.sum(0).clip(min=1) ** 2.0
        spread = max(float(np.sqrt(np.square(centred).mean())), 1e-6)
        return cls(
            np.fromiter(chain(*counts), np.int32),
            np.cumsum([0, *map(len, counts)], dtype=np.int32),
            np.log(list(counts.values()), dtype=float32),
            np.sqrt([correlations[np.ix_(each, each)].sum() for each in counts], dtype=float32),
            np.log(shares / shares.sum() * (2 * new) ** 0.5, dtype=float32),
            correlations,
            config.label_set_inverse_temperature / spread,
        )

    def probabilities(self, scores: Array, size_discount: float = 0) -> Array:
        """(records, classes). A set counts for its size to the power of minus `size_discount`."""
        logits = scores - scores.mean(1, keepdims=True)
        logits *= self.inverse_temperature
        parts = np.arange(1, scores.shape[1] + 1, dtype=float32) ** -float32(size_discount)
        listed = (self.classes, self.starts, self.log_counts, self.lengths)
        logits = logits.astype(float32, copy=False)
        return _marginals(logits, *listed, self.log_shares, self.correlations, parts)


def _counted_sets(has_label: Array) -> dict[tuple[int, ...], float]:
    seen = Counter(tuple(np.flatnonzero(row).tolist()) for row in has_label)
    counts = {(each,): _ALONE + seen.pop((each,), 0) for each in range(has_label.shape[1])}
    several: dict[tuple[int, ...], float] = {}
    for labels, count in seen.most_common(_MAX_SETS):
        several[labels] = several.get(labels, 0) + count
        for subset in combinations(labels, len(labels) - 1) if len(labels) > 2 else ():
            several[subset] = several.get(subset, 0) + _SUBSET * count
    commonest = sorted(several.items(), key=lambda item: -item[1])[:_MAX_SETS]
    return dict([*counts.items(), *commonest])


@njit(**_COMPILED)
def _marginals(
    logits: Array,
    classes: Array,
    starts: Array,
    log_counts: Array,
    lengths: Array,
    log_shares: Array,
    correlations: Array,
    parts: Array,
) -> Array:
    """Records go through in full blocks, side by side, so that each step is a vector operation."""
    count, marginals = logits.shape[1], np.empty_like(logits)
    own, sums = np.zeros((count, _BLOCK), float32), np.empty((count, _BLOCK), float32)
    listed = np.empty((len(lengths), _BLOCK), float32)
    most, total = np.empty(_BLOCK, float32), np.empty(_BLOCK, float32)
    paired = min(_PAIRED_CLASSES, count)
    top, pairs = np.empty((_BLOCK, paired), np.intp), np.empty((_BLOCK, paired, paired), float32)
    for first in range(0, len(logits), _BLOCK):
        rows = logits[first : first + _BLOCK]
        most[:], total[:], sums[:] = -1e30, 0, 0
        for r in range(len(rows)):
            for column in range(count):
                own[column, r] = rows[r, column]
            _find_best(rows[r], top[r])
            for i in range(paired):
                for j in range(i):
                    a, b = top[r, i], top[r, j]
                    length = np.sqrt(float32(2) + float32(2) * correlations[a, b])
                    prior = log_shares[a] + log_shares[b]
                    pairs[r, i, j] = (own[a, r] + own[b, r]) / length + prior
                    most[r] = max(most[r], pairs[r, i, j])

        for each in range(len(listed)):
            logit, scale = listed[each], float32(1) / lengths[each]
            logit[:] = log_counts[each]
            for at in range(starts[each], starts[each + 1]):
                _add(logit, scale, own[classes[at]])
            for r in range(len(most)):
                most[r] = logit[r] if logit[r] > most[r] else most[r]
        for each in range(len(listed)):
            odds = listed[each]
            for r in range(len(most)):
                odds[r] = _exp(odds[r] - most[r])
            _add(total, float32(1), odds)
            for at in range(starts[each], starts[each + 1]):
                _add(sums[classes[at]], parts[starts[each + 1] - starts[each] - 1], odds)

        for r in range(len(rows)):
            for i in range(paired):
                for j in range(i):
                    pair = _exp(pairs[r, i, j] - most[r])
                    total[r] += pair
                    sums[top[r, i], r] += parts[1] * pair
                    sums[top[r, j], r] += parts[1] * pair
            for column in range(count):
                marginals[first + r, column] = sums[column, r] / total[r]
    return marginals


@njit(**_COMPILED, inline="always")
def _add(total: Array, factor: Any, other: Array) -> None:
    for at in range(len(total)):
        total[at] += factor * other[at]


@njit(**_COMPILED, inline="always")
def _exp(value: Any) -> Any:
    """For values up to 0, as a power of a short series. The real one is not vectorised."""
    x = (value if value > float32(-32) else float32(-32)) / float32(64)
    power = float32(1 / 6) + x * (float32(1 / 24) + x * float32(1 / 120))
    power = float32(1) + x * (float32(1) + x * (float32(0.5) + x * power))
    for _ in range(6):
        power *= power
    return power


@njit(**_COMPILED, inline="always")
def _find_best(row: Array, top: Array) -> None:
    """An insertion sort that keeps only as many as `top` holds."""
    for column in range(len(row)):
        place = min(column, len(top))
        while place and row[column] > row[top[place - 1]]:
            if place < len(top):
                top[place] = top[place - 1]
            place -= 1
        if place < len(top):
            top[place] = column
