"""Fitting a linear model over sparse rows to a teacher's logits."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numba import njit
from numpy import float32

from masm_ray.text.terms import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_PASSES, _FEWEST_STEPS = 8, 4_000
# Cross-entropy draws the boundaries; squared error keeps the runners-up in order.
_ENTROPY_RATE, _SQUARES_RATE, _BIAS_SHARE = float32(10), float32(0.15), float32(0.01)


def imitate(rows: "csr_array", targets: Array) -> tuple[Array, Array]:
    """Weights and a bias. `targets` has centred logits, then one column that is only regressed."""
    chance, count = np.random.default_rng(0), rows.shape[0]
    passes = max(_PASSES, _FEWEST_STEPS // count)
    order = np.concatenate([chance.permutation(count) for _ in range(passes)])
    weights, bias = np.zeros((rows.shape[1], targets.shape[1]), float32), targets.mean(0)
    _descend(rows.data, rows.indices, rows.indptr, targets, order, weights, bias)
    return weights, bias


@njit(cache=True, nogil=True, fastmath=True)
def _descend(
    values: Array,
    columns: Array,
    starts: Array,
    targets: Array,
    order: Array,
    weights: Array,
    bias: Array,
) -> None:
    for step, row in enumerate(order):
        output = bias.copy()
        for at in range(starts[row], starts[row + 1]):
            _add(output, values[at], weights[columns[at]])
        change = _SQUARES_RATE * (targets[row] - output)
        change[:-1] += _ENTROPY_RATE * (_softmax(targets[row, :-1]) - _softmax(output[:-1]))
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
