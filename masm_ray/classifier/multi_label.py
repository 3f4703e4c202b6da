"""Several labels a record: their calibrated probabilities, and which of them to give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
from numba import njit

from masm_ray.config import FitConfig
from masm_ray.methods.parts.label_sets import LabelSets
from masm_ray.text.terms import Array

if TYPE_CHECKING:
    from masm_ray.classifier.cross_validation import HeldOut
    from masm_ray.episodes.task import Task

# How many examples' worth of evidence it takes to move the temperature far from its prior.
_PRIOR_STRENGTH = 10.0
_LOG_FACTORS = (-1.5, 1.5)


@dataclass(frozen=True)
class LabelCalibrator:
    """Each label's probability, which no score can raise above `ceiling`."""

    sets: LabelSets
    ceiling: float

    @classmethod
    def of_teacher(
        cls, task: Task, typical: Array, held_out: HeldOut, ceiling: float, config: FitConfig
    ) -> tuple[Self, Array]:
        """Also the probabilities of the held-out examples, from sets that others have."""
        folds = np.arange(len(held_out)) % config.folds
        without = [
            cls(LabelSets.fit(task, typical, config, held_out.rows[folds == fold]), ceiling)
            for fold in range(min(config.folds, len(held_out)))
        ]

        def unseen(factor: float) -> Array:
            probabilities = np.empty_like(held_out.scores)
            for fold, calibrator in enumerate(without):
                scores = held_out.scores[folds == fold]
                probabilities[folds == fold] = calibrator._sharper(factor).probabilities(scores)
            return probabilities

        factor = _best_factor(unseen, held_out.targets > 0)
        return cls(LabelSets.fit(task, typical, config), ceiling)._sharper(factor), unseen(factor)

    def for_student(self, scale: float, scores: Array, targets: Array, ceiling: float) -> Self:
        """The student's scores are about `scale` times the teacher's, and should give `targets`."""
        start = replace(self._sharper(1 / scale), ceiling=ceiling)
        return start._sharper(
            _best_factor(lambda factor: start._sharper(factor).probabilities(scores), targets)
        )

    def probabilities(self, scores: Array) -> Array:
        probabilities = self.sets.probabilities(scores)
        probabilities *= self.ceiling
        return probabilities

    def _sharper(self, factor: float) -> Self:
        sets = replace(self.sets, inverse_temperature=factor * self.sets.inverse_temperature)
        return replace(self, sets=sets)


def chosen_labels(probabilities: Array, config: FitConfig) -> Array:
    """A mask of the labels to give: the best, and any other that is likely enough."""
    chosen = probabilities >= config.label_from_confidence
    chosen[np.arange(len(chosen)), probabilities.argmax(1)] = True
    return chosen


def expected_f1(chosen: Array, probabilities: Array) -> Array:
    """For each record. Probabilities of 0 and 1 give its true F1."""
    f1: Array = 2 * (chosen * probabilities).sum(1) / (chosen.sum(1) + probabilities.sum(1))
    return f1


def micro_f1(chosen: Array, probabilities: Array) -> float:
    return float(expected_f1(chosen.reshape(1, -1), probabilities.reshape(1, -1))[0])


def label_margin(probabilities: Array, config: FitConfig) -> Array:
    """How far each record's closest call is from going the other way."""
    return _closest_calls(probabilities, np.float32(config.label_from_confidence))


def label_columns(
    probabilities: Array, classes: pa.Array, rejected: Array, config: FitConfig
) -> tuple[dict[str, pa.Array], Array]:
    """The labels of each record, and whether one that was given or withheld is in doubt."""
    sure, least = np.float32(config.review_below_confidence), config.label_from_confidence
    starts, chosen, confidences, doubtful = _ranked(probabilities, rejected, least, sure)
    mask = pa.array(rejected) if rejected.any() else None
    columns = {"labels": classes.take(chosen), "label_confidences": pa.array(confidences)}
    lists = {name: pa.ListArray.from_arrays(starts, v, mask=mask) for name, v in columns.items()}
    return lists, doubtful


def _best_factor(probabilities_at: Callable[[float], Array], targets: Array) -> float:
    """Temperature scaling, by the likelihood of each label's presence or absence."""
    from scipy.optimize import minimize_scalar

    def loss(log_factor: float) -> float:
        # A label that was left out by mistake must not count for more than a surprise.
        p = probabilities_at(np.exp(log_factor)).astype(float).clip(1e-3, 1 - 1e-3)
        likelihood = (targets * np.log(p) + (1 - targets) * np.log1p(-p)).sum()
        return float(_PRIOR_STRENGTH * log_factor**2 - likelihood)

    return float(np.exp(minimize_scalar(loss, bounds=_LOG_FACTORS, options={"xatol": 1e-2}).x))


@njit(cache=True, nogil=True, fastmath=True)
def _closest_calls(probabilities: Array, threshold: Any) -> Array:
    margins = np.empty(len(probabilities), np.float32)
    for record, row in enumerate(probabilities):
        closest, best = np.float32(1), np.float32(0)
        for value in row:
            closest, best = min(closest, abs(value - threshold)), max(best, value)
        margins[record] = closest * min(best / threshold, 1) ** 4
    return margins


@njit(cache=True, nogil=True)
def _ranked(probabilities: Array, rejected: Array, least: float, sure: Any) -> Any:
    """The chosen classes of all records in a row, each record's best first."""
    starts, doubtful = np.zeros(len(rejected) + 1, np.int32), np.zeros_like(rejected)
    chosen, confidences = np.empty(probabilities.size, np.int32), np.empty(probabilities.size, "f4")
    end = 0
    for record, row in enumerate(probabilities):
        start, best = end, row.argmax()
        for column in range(0 if rejected[record] else len(row)):
            value = row[column]
            if value >= np.float32(least) or column == best:
                at, end = end, end + 1
                while at > start and confidences[at - 1] < value:
                    chosen[at], confidences[at] = chosen[at - 1], confidences[at - 1]
                    at -= 1
                chosen[at], confidences[at] = column, value
                doubtful[record] |= value < sure
            else:
                doubtful[record] |= value > 1 - sure
        starts[record + 1] = end
    return starts, chosen[:end].copy(), confidences[:end].copy(), doubtful
