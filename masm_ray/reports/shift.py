"""Which classes' shares differ between two sets of records by more than chance would have them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom

# How often two random samples of one corpus may show a shift. A nightly job writes many reports.
FALSE_ALARMS = 0.01
_LEAST_CHANGE = 0.0005  # a smaller one would be shown as 0.0 points


class Shift(NamedTuple):
    """The change in share of each class that has shifted.

    `total` is the least share of the records that must change class to make those changes.
    """

    by_class: dict[str, float]
    total: float


def shift_between(before: Mapping[str, int], now: Mapping[str, int]) -> Shift:
    """By Fisher's exact test of each class, which allows for the noise of both, and Bonferroni."""
    names = sorted({*before, *now})
    old, new = (np.array([counts.get(name, 0) for name in names]) for counts in (before, now))
    by_chance = hypergeom(old.sum() + new.sum(), old + new, old.sum())
    p_values = 2 * np.minimum(by_chance.cdf(old), by_chance.sf(old - 1))
    changes = new / new.sum() - old / old.sum()
    changes[(p_values > FALSE_ALARMS / len(names)) | (np.abs(changes) < _LEAST_CHANGE)] = 0
    by_class = {name: x for name, x in zip(names, changes.tolist(), strict=True) if x}
    return Shift(by_class, float(max(changes.clip(min=0).sum(), -changes.clip(max=0).sum())))
