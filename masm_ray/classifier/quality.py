"""How good a classifier is, as far as its own examples can tell."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from masm_ray.classifier.calibration import Calibrator, softmax
from masm_ray.classifier.examples import Label

if TYPE_CHECKING:
    from masm_ray.classifier.cross_validation import HeldOut

_MAX_LISTED = 10
# An example is suspect if, unseen, another class is this likely and this many times likelier.
_SUSPECT_PROBABILITY, _SUSPECT_ODDS = 0.6, 15


@dataclass(frozen=True)
class Quality:
    """From cross-validation on `tested` examples, of which `right` were classified rightly.

    `confused` has two classes and how often one was taken for the other. `suspects` has an
    example's number, from 1, its label, and the class that it looks like. `corpus_accuracy` allows
    for the corpus's records being easier or harder than the examples. With several labels a record,
    those figures are of the best label, and `micro_f1` is of all the examples' labels.
    """

    tested: int
    right: int
    confused: list[tuple[Label, Label, int]]
    suspects: list[tuple[int, Label, Label]]
    corpus_accuracy: float | None = None
    micro_f1: float | None = None

    @property
    def accuracy(self) -> float | None:
        """The best estimate: for the corpus if there was one, or else for the examples."""
        return self.corpus_accuracy or (self.right / self.tested if self.tested else None)

    @property
    def interval(self) -> tuple[float, float]:
        """Of `accuracy`, with 95% confidence."""
        return wilson_interval((self.accuracy or 0) * self.tested, self.tested)

    @classmethod
    def of(
        cls,
        classes: list[Label],
        held_out: HeldOut,
        calibrator: Calibrator,
        corpus_accuracy: float | None,
        micro_f1: float | None = None,
    ) -> Self:
        rows, shares = held_out.rows, softmax(calibrator.inverse_temperature * held_out.scores)
        predicted, every = shares.argmax(1), np.arange(len(rows))
        labels = np.where(held_out.is_right, predicted, held_out.targets.argmax(1))
        pairs = Counter(
            (classes[min(pair)], classes[max(pair)])
            for pair in zip(labels, predicted, strict=True)
            if pair[0] != pair[1]
        )
        odds = shares[every, predicted] / np.maximum(shares[every, labels], 1e-9)
        suspect = (shares[every, predicted] > _SUSPECT_PROBABILITY) & (odds > _SUSPECT_ODDS)
        worst = [at for at in np.argsort(-odds) if suspect[at]][:_MAX_LISTED]
        return cls(
            len(rows),
            int((predicted == labels).sum()),
            [(*pair, count) for pair, count in pairs.most_common(_MAX_LISTED) if count > 1],
            [(int(rows[at]) + 1, classes[labels[at]], classes[predicted[at]]) for at in worst],
            corpus_accuracy,
            micro_f1,
        )


def wilson_interval(right: float, total: int, z: float = 1.96) -> tuple[float, float]:
    """The interval of a share, 95% by default, which stays within 0 to 1 for a few trials."""
    centre = (right + z**2 / 2) / (total + z**2)
    margin = z * (right * (total - right) / max(total, 1) + z**2 / 4) ** 0.5 / (total + z**2)
    return max(centre - margin, 0.0), min(centre + margin, 1.0)
