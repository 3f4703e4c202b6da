"""Choosing the records most worth labelling next."""

import torch
from torch import Tensor

_NEIGHBOURS = 50
_ROWS_AT_ONCE = 1_000


def most_worth_labelling(points: Tensor, doubt: Tensor, labelled: Tensor, count: int) -> list[int]:
    """Greedily, the record that speaks for the most doubt that no labelled one speaks for yet.

    The least sure records alone would be odd ones, and many would be near copies of each other.
    """
    nearest = [
        (rows @ points.T).topk(min(_NEIGHBOURS, len(points)), 1)
        for rows in points.split(_ROWS_AT_ONCE)
    ]
    reach, neighbours = (torch.cat(part) for part in zip(*nearest, strict=True))
    covered = torch.zeros(len(points))
    for rows in labelled.split(_ROWS_AT_ONCE) if len(labelled) else ():
        covered = covered.maximum((points @ rows.T).amax(1))
    stakes, chosen = doubt[neighbours], list[int]()
    for _ in range(min(count, len(points))):
        gains = ((reach - covered[neighbours]).relu() * stakes).sum(1)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covered[neighbours[best]] = covered[neighbours[best]].maximum(reach[best])
    return chosen
