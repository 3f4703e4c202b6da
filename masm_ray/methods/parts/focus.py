"""Once the corpus has rough labels: which directions and which terms tell the classes apart."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn.functional import normalize

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_STRETCH = 3.0
_PRIOR_TEXTS = 5  # a term's classes are smoothed towards the corpus's as by this many texts
_LEAST_INFORMATION = 0.02
_NAME_TERM_WEIGHT = 2.0


def class_axes(points: Tensor, labels: Tensor) -> Tensor:
    """The matrix `A` for `stretched`: its columns span the class means, longest where most vary."""
    means = labels.T @ points / labels.sum(0).clamp(min=1e-6)[:, None]
    _, lengths, axes = torch.linalg.svd(means, full_matrices=False)
    relative = lengths.square() / lengths.square().mean().clamp(min=1e-12)
    return (axes.T * ((1 + _STRETCH * relative) ** 0.25 - 1).sqrt()).contiguous()


def stretched(points: Tensor, axes: Tensor) -> Tensor:
    return normalize(points + points @ axes @ axes.T)


def term_importance(rows: "csr_array", labels: Tensor, names: slice) -> Tensor:
    """The root of what a term says of a text's class, in nats. The names' terms count double."""
    counts = torch.from_numpy(rows.sign().T @ labels.numpy())
    usual = (labels.sum(0) / labels.sum()).clamp(min=1e-9)
    given_term = (counts + _PRIOR_TEXTS * usual) / (counts.sum(1, keepdim=True) + _PRIOR_TEXTS)
    information = (given_term * (given_term / usual).log()).sum(1)
    importance = (information.clamp(min=0) + _LEAST_INFORMATION).sqrt()
    importance[torch.from_numpy(rows[names].indices).unique()] *= _NAME_TERM_WEIGHT
    return importance
