"""Turning scores into probabilities."""

import numpy as np

from masm_ray.text.terms import Array

_CANDIDATES = np.geomspace(0.05, 20, 61)
# How many examples' worth of evidence it takes to move a scale far from where it starts.
_CAUTION = 3.0


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(1, keepdims=True))
    probabilities: Array = odds / odds.sum(1, keepdims=True)
    return probabilities


def best_scale(scores: Array, truth: Array, start: float) -> float:
    """The factor on held-out `scores` that makes `truth`, rows of probabilities, likeliest."""
    scores = scores - scores.max(1, keepdims=True)
    on_truth = float((scores * truth).sum())

    def loss(factor: float) -> float:
        scale = np.float32(factor * start)
        normalisers = np.log(np.exp(scale * scores).sum(1))
        return float(normalisers.sum() - scale * on_truth + _CAUTION * np.log(factor) ** 2)

    return float(start * min(_CANDIDATES, key=loss))
