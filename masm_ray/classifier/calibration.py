"""Turning scores into probabilities."""

import numpy as np

from masm_ray.text.terms import Array

_CANDIDATES = np.geomspace(0.05, 20, 61)
# How many examples' worth of evidence it takes to move a scale far from where it starts.
_CAUTION = 3.0
_NOISE_PER_ERROR = 0.35


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(1, keepdims=True))
    probabilities: Array = odds / odds.sum(1, keepdims=True)
    return probabilities


def label_noise(right: int, tested: int) -> float:
    """The share of labels taken to be beyond any classifier: more where the examples are hard."""
    return _NOISE_PER_ERROR * (tested - right + 1) / (tested + 2)


def best_scale(scores: Array, truth: Array, start: float, noise: float = 0.0) -> float:
    """The factor on held-out `scores` that makes `truth`, rows of probabilities, likeliest.

    With chance `noise`, a label is drawn at random instead.
    """

    def loss(factor: float) -> float:
        beliefs = (1 - noise) * softmax(np.float32(factor * start) * scores)
        likelihood = (truth * np.log(beliefs + max(noise / scores.shape[1], 1e-30))).sum()
        return float(_CAUTION * np.log(factor) ** 2 - likelihood)

    return float(start * min(_CANDIDATES, key=loss))
