"""Estimating a share, such as an accuracy, from a number of hits in a number of trials."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, betaln, softmax

from masm_ray.text.terms import Array

RISK = 0.05  # how often an interval may miss the truth, or a promise be broken
_LEAST_SHARE = 1e-9


class Estimate[T](NamedTuple):
    """A best guess, and the ends of its 95% interval."""

    value: T
    low: T
    high: T


def share_of(hits: ArrayLike, trials: ArrayLike) -> Estimate[Array]:
    """With the exact (Clopper-Pearson) interval, which holds for rare hits and few trials too.

    With no trials, the interval is from 0 to 1.
    """
    hits, trials = np.asarray(hits, float), np.asarray(trials, float)
    misses = trials - hits
    return Estimate(
        hits / trials.clip(1),
        np.where(hits > 0, betaincinv(hits.clip(1), misses + 1, RISK / 2), 0),
        np.where(misses > 0, betaincinv(hits + 1, misses.clip(1), 1 - RISK / 2), 1),
    )


def shrunk_shares(hits: Array, trials: Array, prior: Array, strengths: Array) -> Array:
    """Many shares at once, each drawn towards its `prior` the more, the fewer trials it has.

    This is the posterior mean of a beta-binomial model. The prior is worth as many trials as one of
    the `strengths`, which are weighed by how well they explain all the hits (empirical Bayes).
    """
    prior = np.broadcast_to(prior, hits.shape).clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
    tried = trials > 0

    def log_likelihood(strength: float) -> float:
        a, b = strength * prior[tried], strength * (1 - prior[tried])
        return float((betaln(a + hits[tried], b + (trials - hits)[tried]) - betaln(a, b)).sum())

    weights = softmax(list(map(log_likelihood, strengths)))
    shares = np.zeros(hits.shape)
    for weight, strength in zip(weights, strengths, strict=True):
        shares += weight * (strength * prior + hits) / (strength + trials)
    return shares
