"""The scale of a matrix of scores."""

from torch import Tensor


def spread_of(scores: Tensor) -> Tensor:
    """How far a class's score typically lies from its record's mean score."""
    return (scores - scores.mean(1, keepdim=True)).square().mean().sqrt().clamp(min=1e-6)
