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


def fit_linear(rows: "csr_array", targets: Array, config: FitConfig) -> tuple[Array, Array]:
    """Weights and a bias that give `targets`, which are centred logits.

    Cross-entropy draws the boundaries, and squared error keeps the runners-up in order. A single
    column has no cross-entropy, so it is simply regressed.
    """
    rng, count = np.random.default_rng(0), rows.shape[0]
    epochs = max(config.student_epochs, _MIN_STEPS // count)
    order = np.concatenate([rng.permutation(count) for _ in range(epochs)])
    rates = float32(config.cross_entropy_rate), float32(config.squared_error_rate)
    weights, bias = np.zeros((rows.shape[1], targets.shape[1]), float32), targets.mean(0)
    _descend(rows.data, rows.indices, rows.indptr, targets, order, rates, weights, bias)
    return weights, bias


@njit(cache=True, nogil=True, fastmath=True)
def _descend(
    values: Array,
    columns: Array,
    starts: Array,
    targets: Array,
    order: Array,
    rates: tuple[float32, float32],
    weights: Array,
    bias: Array,
) -> None:
    for step, row in enumerate(order):
        output = bias.copy()
        for at in range(starts[row], starts[row + 1]):
            _add(output, values[at], weights[columns[at]])
        change = rates[0] * (_softmax(targets[row]) - _softmax(output))
        change += rates[1] * (targets[row] - output)
        change *= float32(1 - step / len(order))
        _add(bias, _BIAS_SHARE, change)
        for at in range(starts[row], starts[row + 1]):
            _add(weights[columns[at]], values[at], change)


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _add(total: Array, factor: Any, other: Array) -> None:
    for at in range(len(total)):
        total[at] += factor * other[at]


@njit(cache=True, nogil=True, fastmath=True)
def _softmax(logits: Array) -> Any:
    odds = np.exp(logits - logits.max())
    return odds / odds.sum()
