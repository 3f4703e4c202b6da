"""Which classes' shares differ between two sets of records by more than chance would have them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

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
    pairs = zip(old.tolist(), new.tolist(), strict=True)
    p_values = np.array([fisher_p_value(*pair, int(old.sum()), int(new.sum())) for pair in pairs])
    changes = new / new.sum() - old / old.sum()
    changes[(p_values > FALSE_ALARMS / len(names)) | (np.abs(changes) < _LEAST_CHANGE)] = 0
    by_class = {name: x for name, x in zip(names, changes.tolist(), strict=True) if x}
    return Shift(by_class, float(max(changes.clip(min=0).sum(), -changes.clip(max=0).sum())))


def fisher_p_value(old: int, new: int, old_total: int, new_total: int) -> float:
    """Twice the smaller tail. Importing `scipy.stats` for it would slow a small run by a fifth."""
    both = old + new
    mean = both * old_total / (old_total + new_total)
    reach = 50 + 10 * min(mean, both - mean) ** 0.5  # Nothing further from the mean can happen.
    first = max(0, both - new_total, int(mean - reach))
    counts = np.arange(first, min(both, old_total, int(mean + reach)) + 1, dtype=float)
    # The ratio of each hypergeometric probability to the one before it.
    lower = counts[:-1]
    ratios = (both - lower) * (old_total - lower) / ((lower + 1) * (new_total - both + lower + 1))
    logs = np.append(0, np.log(ratios).cumsum())
    weights = np.exp(logs - logs.max())
    return float(
        2 * min(weights[counts <= old].sum(), weights[counts >= old].sum()) / weights.sum()
    )
