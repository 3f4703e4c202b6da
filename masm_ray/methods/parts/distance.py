"""Euclidean distances between every row of one matrix and every row of another."""

import math

import torch
from torch import Tensor, nn


def squared_distances(rows: Tensor, centres: Tensor, weights: Tensor | None = None) -> Tensor:
    """`sum weights (centre - row)^2`, where each centre has its own weights."""
    if weights is None:
        own, weighted = rows.square().sum(-1, keepdim=True), centres
    else:
        own, weighted = rows.square() @ weights.mT, weights * centres
    return own - 2 * rows @ weighted.mT + (weighted * centres).sum(-1).unsqueeze(-2)


def distances(rows: Tensor, centres: Tensor) -> Tensor:
    # The floor keeps the gradient finite where two points meet.
    return squared_distances(rows, centres).clamp(min=1e-6).sqrt()


class InverseTemperature(nn.Module):
    """Turns distances into logits. Encoders' vectors have length 1, so the scale is learned.

    Methods hold it as `sharpness`, since saved models and checkpoints name its weight so.
    """

    def __init__(self, start: float = 10.0) -> None:
        super().__init__()
        self.log_scale = nn.Parameter(torch.tensor(math.log(start)))

    def forward(self, distance: Tensor) -> Tensor:
        return -self.log_scale.exp() * distance
