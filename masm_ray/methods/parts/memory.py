"""Scoring in bounded memory, where each query is set against every example."""

from collections.abc import Callable

import torch
from torch import Tensor

_VALUES_AT_ONCE = {"cpu": 4_000_000, "cuda": 100_000_000}


def in_parts(score: Callable[[Tensor], Tensor], queries: Tensor, values_a_query: int) -> Tensor:
    step = max(1, _VALUES_AT_ONCE[queries.device.type] // values_a_query)
    return torch.cat([score(part) for part in queries.split(step, -2)], -2)
