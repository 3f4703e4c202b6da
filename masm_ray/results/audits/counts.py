"""How many records each class truly has, by prediction-powered inference.

Angelopoulos et al. 2023, "Prediction-Powered Inference": count the classifier's answers for all the
records, and correct that by its errors in a random sample. Here the sample is stratified by the
answer. A class has the records that were rightly given it, and those that it should have had:

    count = given it * precision + not given it * share missed

ppi-python has the unstratified estimate with a normal interval. That can be negative, and has
almost no width for a class with no error in the sample, as is true of most small classes.
"""

from typing import NamedTuple

import numpy as np

from masm_ray.results.audits.shares import Estimate, share_of, shrunk_shares
from masm_ray.text.terms import Array

# How many records a prior may be worth. Missed records are rare, so it takes more to outweigh one.
_PRECISION_STRENGTHS, _MISS_STRENGTHS = np.geomspace(1, 100, 12), np.geomspace(10, 10_000, 16)
_RAKING_ROUNDS = 50
_TINY = 1e-9


class Tally(NamedTuple):
    """Counts of some records, as (groups, 1), and of their labels, as (groups, classes).

    `predicted` counts the classifier's labels, `true` people's, and `right` those from both.
    `decided` counts the records that people have decided.
    """

    records: Array
    decided: Array
    predicted: Array
    true: Array
    right: Array

    def pooled(self) -> Tally:
        return Tally(*(counts.sum(0, keepdims=True) for counts in self))


def corrected_counts(
    sample: Tally, rest: Tally, multi_label: bool
) -> tuple[Estimate[Array], Estimate[Array]]:
    """The counts of `sample` and `rest` together: as (1, classes), and as (groups, classes).

    `sample` is random and wholly decided. Decisions in `rest` are not random, so they say nothing
    of other records, but no count contradicts them. The groups' counts add up to the classes'.
    """
    all_sampled, all_rest = sample.pooled(), rest.pooled()
    # Until the sample says otherwise, all classes have one precision, and are missed alike.
    precision = (sample.right.sum() + 0.5) / (sample.predicted.sum() + 1)
    miss_rate = ((sample.true - sample.right).sum() + 0.5) / (sample.records.sum() + 1)
    missed = miss_rate * rest.records.sum() * _spread(all_rest.predicted, np.ones((1, 1)), axis=1)
    precision, missed = _posterior(all_sampled, all_rest, precision, missed)
    kept = precision * all_rest.predicted
    if not multi_label:  # A record that one class loses, another gains.
        missed = _scaled(missed, rest.records.sum() - kept.sum(), axis=1)
    totals = _undecided(kept + missed, all_rest)
    if not multi_label:
        totals = _scaled(totals, all_rest.records - all_rest.decided, axis=1)

    # And each group has its class's errors.
    missed = missed * _spread(rest.predicted, rest.records - rest.predicted, axis=0)
    precision, missed = _posterior(sample, rest, precision, missed)
    cells = _undecided(precision * rest.predicted + missed, rest)
    for _ in range(0 if multi_label else _RAKING_ROUNDS):
        cells = _scaled(_scaled(cells, totals, axis=0), rest.records - rest.decided, axis=1)
    cells = _scaled(cells, totals, axis=0)
    return _with_interval(totals, all_sampled, all_rest), _with_interval(cells, sample, rest)


def _posterior(sample: Tally, rest: Tally, precision: Array, missed: Array) -> tuple[Array, Array]:
    """Each precision and number of missed records, given the sample and these priors.

    A sample has only a few records of most classes. Taken at their word, they would make the count
    of a good classifier worse than it was.
    """
    others, tried = rest.records - rest.predicted, sample.records - sample.predicted
    prior = missed / others.clip(1)
    return (
        shrunk_shares(sample.right, sample.predicted, precision, _PRECISION_STRENGTHS),
        others * shrunk_shares(sample.true - sample.right, tried, prior, _MISS_STRENGTHS),
    )


def _with_interval(undecided: Array, sample: Tally, rest: Tally) -> Estimate[Array]:
    """The interval owes nothing to the priors, so it holds even where they are wrong.

    It joins the exact intervals of the two strata by MOVER (Zou and Donner 2008).
    """
    given = rest.predicted, sample.right, sample.predicted
    missed = sample.true - sample.right
    not_given = rest.records - rest.predicted, missed, sample.records - sample.predicted
    centre, below, above, unsampled = (np.zeros(undecided.shape) for _ in range(4))
    for size, hits, trials in given, not_given:
        share, sampled = share_of(hits, trials), size * (trials > 0)
        # The second term is for the luck of these very records, were the share known.
        scale = sampled * (size + trials.astype(float))
        centre += sampled * share.value
        below += scale * (share.value - share.low) ** 2
        above += scale * (share.high - share.value) ** 2
        unsampled += size - sampled  # all of these may be of the class, or none
    low, high = (
        _undecided(x, rest) for x in (centre - below**0.5, centre + above**0.5 + unsampled)
    )
    known = sample.true + rest.true
    return Estimate(
        known + undecided, known + np.minimum(low, undecided), known + np.maximum(high, undecided)
    )


def _undecided(counts: Array, rest: Tally) -> Array:
    """The part of the counts that is not among the decided records. A little is left to scale."""
    return np.minimum((counts - rest.true).clip(_TINY), rest.records - rest.decided)


def _spread(counts: Array, sizes: Array, axis: int) -> Array:
    """Shares along an axis, half by the classifier's counts and half by `sizes`."""
    sizes = np.broadcast_to(sizes, counts.shape)
    return _scaled(_scaled(counts, 1, axis) + _scaled(sizes, 1, axis), 1, axis)


def _scaled(counts: Array, totals: Array | float, axis: int) -> Array:
    sums = counts.sum(axis, keepdims=True)
    return counts * totals / np.where(sums > 0, sums, 1)
