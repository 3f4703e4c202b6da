"""The records that stand for a group, and become its examples once it is named."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from masm_ray.text.terms import Array

TYPICAL_RECORDS = 5
_RIVAL_WEIGHT, _REDUNDANCY_WEIGHT = 0.5, 0.5


def typical_rows(points: Tensor, groups: list[Array]) -> list[list[int]]:
    """For each group of rows, the most typical first.

    A typical record is near its group's centre and far from the others', so it is rarely of
    another class. Maximal marginal relevance then keeps the chosen ones from being near copies.
    """
    if not groups:
        return []
    centres = normalize(torch.stack([points[rows].sum(0) for rows in groups]))
    chosen = []
    for number, rows in enumerate(groups):
        cosines = points[rows] @ centres.T
        own = cosines[:, number].clone()
        cosines[:, number] = 0
        relevance = own - _RIVAL_WEIGHT * cosines.amax(1)
        chosen.append(rows[_varied(points[rows], relevance)].tolist())
    return chosen


def _varied(points: Tensor, relevance: Tensor) -> list[int]:
    picks, redundancy = list[int](), torch.zeros(len(points))
    for _ in range(min(TYPICAL_RECORDS, len(points))):
        gains = relevance - _REDUNDANCY_WEIGHT * redundancy
        gains[picks] = -torch.inf
        picks.append(best := int(gains.argmax()))
        redundancy = redundancy.maximum(points @ points[best])
    return picks
