"""From class scores to the probability of each label, where a record may have several.

Labels come in sets: a case about maintenance is nearly always about a child too. So whole sets
compete in one softmax, as in the label powerset method (Tsoumakas and Katakis, 2007), and a label's
probability is that of the sets that hold it. A set needs no examples of its own, since its score
is the sum of its classes' scores, scaled to the length of one.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, combinations
from typing import TYPE_CHECKING, Self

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
_NEGLIGIBLE = 12.0  # in logits below the best set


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


@njit(cache=True, nogil=True, fastmath=True)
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
    marginals, top = np.zeros_like(logits), np.empty(min(_PAIRED_CLASSES, logits.shape[1]), np.intp)
    listed, paired = np.empty_like(lengths), np.empty((len(top), len(top)), float32)
    for record in range(len(logits)):
        row, out, most = logits[record], marginals[record], float32(-1e30)
        for each in range(len(listed)):
            total = float32(0)
            for at in range(starts[each], starts[each + 1]):
                total += row[classes[at]]
            listed[each] = total / lengths[each] + log_counts[each]
            most = max(most, listed[each])
        _find_best(row, top)
        for i, a in enumerate(top):
            for j, b in enumerate(top[:i]):
                length = np.sqrt(float32(2) + float32(2) * correlations[a, b])
                paired[i, j] = (row[a] + row[b]) / length + log_shares[a] + log_shares[b]
                most = max(most, paired[i, j])

        total = float32(0)
        for each in range(len(listed)):
            if listed[each] > most - _NEGLIGIBLE:
                odds = np.exp(listed[each] - most)
                total += odds
                for at in range(starts[each], starts[each + 1]):
                    out[classes[at]] += odds * parts[starts[each + 1] - starts[each] - 1]
        for i, a in enumerate(top):
            for j, b in enumerate(top[:i]):
                odds = np.exp(paired[i, j] - most)
                total += odds
                out[a] += odds * parts[1]
                out[b] += odds * parts[1]
        out /= total
    return marginals


@njit(cache=True, nogil=True, inline="always")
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
