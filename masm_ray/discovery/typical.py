"""The records that stand for a group, and become its examples once it is named."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from masm_ray.text.terms import Array

TYPICAL_RECORDS = 5
# More variety lets in more records of other classes, and gives no better a classifier.
_REDUNDANCY_WEIGHT = 0.3


def typical_rows(points: Tensor, group: Array) -> list[int]:
    """Rows of the group, by maximal marginal relevance: near its centre, but not each other."""
    own = points[group]
    centrality = own @ normalize(own.sum(0), dim=0)
    picks, redundancy = list[int](), torch.zeros(len(own))
    for _ in range(min(TYPICAL_RECORDS, len(own))):
        gains = centrality - _REDUNDANCY_WEIGHT * redundancy
        gains[picks] = -torch.inf
        picks.append(best := int(gains.argmax()))
        redundancy = redundancy.maximum(own @ own[best])
    return [int(group[pick]) for pick in picks]
