"""Classifiers that are refitted many times to soft labels of the same rows.

The labelled rows come first. A fit gives its weights, and for each row the scores of the fit that
leaves that row out, so that a corpus text cannot confirm its own mistake.
"""

from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from masm_ray.methods.parts.trust import spread_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_CORPUS_WEIGHT = 10.0  # in a prototype, all of its corpus texts together
_LEAST_PENALTY = 0.3
# At 1 all classes would be taken to be equally common; at 0 the corpus's shares are trusted.
_BALANCE = 0.35


class Fit(NamedTuple):
    weights: Tensor
    held_out: Tensor

    def with_spread(self, spread: float) -> "Fit":
        factor = spread / spread_of(self.held_out)
        return Fit(self.weights * factor, self.held_out * factor)


class Ridge:
    def __init__(self, rows: Tensor, members: Tensor, text_weight: float, penalty: float) -> None:
        self._rows, self._members, self._text_weight = rows, members, text_weight
        corpus_weights = torch.full((len(rows) - len(members),), text_weight)
        row_weights = torch.cat([members.sum(1), corpus_weights])[:, None]
        gram = (rows.T @ (rows * row_weights)).double()
        gram.diagonal().add_(max(penalty * float(row_weights.sum()), _LEAST_PENALTY))
        self._solver = rows @ torch.cholesky_inverse(torch.linalg.cholesky(gram)).float()
        self._influence = (rows * self._solver).sum(1, keepdim=True)
        self._kept = (1 - self._influence * row_weights).clamp(min=1e-3)

    def fit(self, guesses: Tensor) -> Fit:
        targets = torch.cat([self._members, self._text_weight * guesses])
        targets = targets / targets.sum(0) ** _BALANCE
        weights = self._solver.T @ targets
        return Fit(weights, (self._rows @ weights - self._influence * targets) / self._kept)


class Prototypes:
    """A score is the dot product with a class's mean direction."""

    def __init__(self, rows: Tensor, members: Tensor) -> None:
        self._rows, self._members = rows, members
        self._self_dots = rows.square().sum(1, keepdim=True)

    def fit(self, guesses: Tensor) -> Fit:
        shares = _shares(self._members, guesses)
        prototypes = self._rows.T @ shares
        return _cosines(prototypes, self._rows @ prototypes, shares, self._self_dots)


class SparsePrototypes:
    """`Prototypes` of rows less their `centre`, which are never made dense."""

    def __init__(self, rows: "csr_array", members: Tensor) -> None:
        self._rows, self._members = rows, members
        self.centre = torch.from_numpy(rows.sum(0) / rows.shape[0]).float()
        own = torch.from_numpy(rows.power(2).sum(1) - 2 * (rows @ self.centre.numpy()))
        self._self_dots = (own + self.centre @ self.centre)[:, None]

    def fit(self, guesses: Tensor) -> Fit:
        shares = _shares(self._members, guesses)
        prototypes = torch.from_numpy(self._rows.T @ shares.numpy())
        prototypes -= self.centre[:, None] * shares.sum(0)
        dots = torch.from_numpy(self._rows @ prototypes.numpy()) - self.centre @ prototypes
        return _cosines(prototypes, dots, shares, self._self_dots)


def _shares(members: Tensor, guesses: Tensor) -> Tensor:
    return torch.cat([members, guesses * _CORPUS_WEIGHT / (guesses.sum(0) + _CORPUS_WEIGHT)])


def _cosines(prototypes: Tensor, dots: Tensor, shares: Tensor, self_dots: Tensor) -> Fit:
    squared_norms = prototypes.square().sum(0)
    without_own = squared_norms + shares * (shares * self_dots - 2 * dots)
    return Fit(
        prototypes / squared_norms.clamp(min=1e-2).sqrt(),
        (dots - shares * self_dots) / without_own.clamp(min=1e-2).sqrt(),
    )
