"""Stochastic gradient descent for a linear model over sparse rows."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numba import njit
from numpy import float32

from masm_ray.config import FitConfig
from masm_ray.text.terms import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MIN_STEPS = 4_000
_BIAS_SHARE = float32(0.01)
# A step of the factorised model costs the square of the classes.
_MAX_CLASSES_TO_FACTORISE = 200


def fit_linear(rows: csr_array, targets: Array, config: FitConfig) -> tuple[Array, Array]:
    """Weights and a bias that give `targets`, which are centred logits.

    They are a mean of two models. In the first, cross-entropy draws the boundaries and squared
    error keeps the runners-up in order, which teaches much from few rows. The second has only
    cross-entropy, and its weights are a product of two matrices, so that classes share what their
    words have in common. It does better with many rows. A single column is simply regressed.
    """
    rng, (count, columns) = np.random.default_rng(0), targets.shape
    epochs = max(config.student_epochs, _MIN_STEPS // count)
    order = np.concatenate([rng.permutation(count) for _ in range(epochs)])

    def descend(cross_entropy: float, squared_error: float, mixing: Array) -> tuple[Array, Array]:
        weights, bias = np.zeros((rows.shape[1], columns), float32), targets.mean(0)
        sparse, rates = (rows.data, rows.indices, rows.indptr), (cross_entropy, squared_error)
        _descend(*sparse, targets, order, np.array(rates, float32), weights, mixing, bias)
        return weights, bias

    unmixed = np.empty((0, columns), float32)
    weights, bias = descend(config.cross_entropy_rate, config.squared_error_rate, unmixed)
    if not 1 < columns <= _MAX_CLASSES_TO_FACTORISE:
        return weights, bias
    mixing, share = np.eye(columns, dtype=float32), config.factorised_share
    factor, other_bias = descend(1, 0, mixing)
    return (1 - share) * weights + factor @ (share * mixing), bias + share * (other_bias - bias)


@njit(cache=True, nogil=True, fastmath=True)
def _descend(
    values: Array,
    columns: Array,
    starts: Array,
    targets: Array,
    order: Array,
    rates: Array,
    weights: Array,
    mixing: Array,
    bias: Array,
) -> None:
    """The output is `row @ weights @ mixing + bias`, or without `mixing` if that is empty."""
    for step, row in enumerate(order):
        hidden = np.zeros_like(bias)
        for at in range(starts[row], starts[row + 1]):
            _add(hidden, values[at], weights[columns[at]])
        output = bias.copy() if len(mixing) else bias + hidden
        for unit in range(len(mixing)):
            _add(output, hidden[unit], mixing[unit])
        change = rates[0] * (_softmax(targets[row]) - _softmax(output))
        change += rates[1] * (targets[row] - output)
        change *= float32(1 - step / len(order))
        _add(bias, _BIAS_SHARE, change)
        # The step for `mixing` is normalised, or it would grow with the hidden values and diverge.
        inner, rate = change.copy(), float32(1) / (float32(1) + _dot(hidden, hidden))
        for unit in range(len(mixing)):
            inner[unit] = _dot(mixing[unit], change)
            _add(mixing[unit], rate * hidden[unit], change)
        for at in range(starts[row], starts[row + 1]):
            _add(weights[columns[at]], values[at], inner)


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _add(total: Array, factor: Any, other: Array) -> None:
    for at in range(len(total)):
        total[at] += factor * other[at]


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _dot(one: Array, other: Array) -> Any:
    total = float32(0)
    for at in range(len(one)):
        total += one[at] * other[at]
    return total


@njit(cache=True, nogil=True, fastmath=True)
def _softmax(logits: Array) -> Any:
    odds = np.exp(logits - logits.max())
    return odds / odds.sum()
