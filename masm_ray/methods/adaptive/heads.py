"""Classifiers that are refitted many times to new pseudo-labels of the same rows.

The labelled rows come first, and `members` weighs them in each class. A fit gives its weights, and
each row's leave-one-out scores in closed form, so that a text cannot confirm its own mistake.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from masm_ray.methods.parts.spread import spread_of

_MIN_PENALTY = 0.3


class Fit(NamedTuple):
    weights: Tensor
    held_out: Tensor

    def with_spread(self, spread: float) -> Fit:
        factor = spread / spread_of(self.held_out)
        return Fit(self.weights * factor, self.held_out * factor)


class Ridge:
    """At a `balance` of 1 all classes are taken to be equally common; at 0, as they are found."""

    def __init__(
        self, rows: Tensor, members: Tensor, corpus_weight: float, penalty: float, balance: float
    ) -> None:
        self._rows, self._members = rows, members
        self._corpus_weight, self._balance = corpus_weight, balance
        corpus_weights = torch.full((len(rows) - len(members),), corpus_weight)
        row_weights = torch.cat([members.sum(1), corpus_weights])[:, None]
        gram = (rows.T @ (rows * row_weights)).double()
        gram.diagonal().add_(max(penalty * float(row_weights.sum()), _MIN_PENALTY))
        self._solver = rows @ torch.cholesky_inverse(torch.linalg.cholesky(gram)).float()
        self._leverage = (rows * self._solver).sum(1, keepdim=True)
        self._kept = (1 - self._leverage * row_weights).clamp(min=1e-3)

    def fit(self, pseudo_labels: Tensor) -> Fit:
        targets = torch.cat([self._members, self._corpus_weight * pseudo_labels])
        targets = targets / targets.sum(0) ** self._balance
        weights = self._solver.T @ targets
        return Fit(weights, (self._rows @ weights - self._leverage * targets) / self._kept)


class Prototypes:
    """The dot product with a class's mean direction, in which the corpus has a bounded weight."""

    def __init__(self, rows: Tensor, members: Tensor, corpus_weight: float) -> None:
        self._rows, self._members, self._corpus_weight = rows, members, corpus_weight
        self._self_dots = rows.square().sum(1, keepdim=True)

    def fit(self, pseudo_labels: Tensor) -> Fit:
        most = self._corpus_weight
        shares = torch.cat([self._members, pseudo_labels * most / (pseudo_labels.sum(0) + most)])
        prototypes = self._rows.T @ shares
        dots, squared_norms = self._rows @ prototypes, prototypes.square().sum(0)
        without_own = squared_norms + shares * (shares * self._self_dots - 2 * dots)
        return Fit(
            prototypes / squared_norms.clamp(min=1e-2).sqrt(),
            (dots - shares * self._self_dots) / without_own.clamp(min=1e-2).sqrt(),
        )
