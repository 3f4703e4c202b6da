"""How good a classifier is, as far as its own examples can tell."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from masm_ray.text.terms import Array

_MOST_LISTED = 10
# An example is suspect if, unseen, another class is this likely and this many times likelier.
_SUSPECT_PROBABILITY, _SUSPECT_ODDS = 0.6, 15


@dataclass(frozen=True)
class Quality:
    """From cross-validation on `tested` examples, of which `right` were classified rightly.

    `confused` has two classes and how often one was taken for the other. `suspects` has an
    example's number, from 1, its label, and the class that it looks like.
    """

    tested: int
    right: int
    confused: list[tuple[str, str, int]]
    suspects: list[tuple[int, str, str]]

    @classmethod
    def of(cls, classes: list[str], rows: Array, labels: Array, beliefs: Array) -> Self:
        guesses, every = beliefs.argmax(1), np.arange(len(rows))
        pairs = Counter(
            (classes[min(pair)], classes[max(pair)])
            for pair in zip(labels, guesses, strict=True)
            if pair[0] != pair[1]
        )
        odds = beliefs[every, guesses] / np.maximum(beliefs[every, labels], 1e-9)
        suspect = (beliefs[every, guesses] > _SUSPECT_PROBABILITY) & (odds > _SUSPECT_ODDS)
        worst = [at for at in np.argsort(-odds) if suspect[at]][:_MOST_LISTED]
        return cls(
            len(rows),
            int((guesses == labels).sum()),
            [(*pair, count) for pair, count in pairs.most_common(_MOST_LISTED) if count > 1],
            [(int(rows[at]) + 1, classes[labels[at]], classes[guesses[at]]) for at in worst],
        )


def wilson_interval(right: int, total: int, z: float = 1.96) -> tuple[float, float]:
    """The interval of a share, 95% by default, which stays within 0 to 1 for a few trials."""
    centre = (right + z**2 / 2) / (total + z**2)
    margin = z * (right * (total - right) / max(total, 1) + z**2 / 4) ** 0.5 / (total + z**2)
    return max(centre - margin, 0.0), min(centre + margin, 1.0)
