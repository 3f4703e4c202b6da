"""Induction networks (Geng et al., 2019): dynamic routing makes a vector of a class's examples.

A neural tensor layer scores a query against it. The loss is cross-entropy rather than the paper's
squared error, the layers are narrower, and they start near a cosine, which shortens training.
"""

import torch
from torch import Tensor, nn

from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import BoundScorer, Method
from masm_ray.methods.parts.classes import for_each_class

_ROUTING_ROUNDS = 3


class Induction(Method):
    default_encoder = "lstm"

    def __init__(self, dimension: int, *, slices: int = 16) -> None:
        super().__init__(dimension)
        self.transform = nn.Linear(dimension, dimension)
        nn.init.eye_(self.transform.weight).data.mul_(2)
        nn.init.zeros_(self.transform.bias)
        noise = torch.randn(slices, dimension, dimension) / dimension
        self.tensor = nn.Parameter(torch.eye(dimension) + noise)
        self.offsets = nn.Parameter(torch.linspace(0, 1, slices))
        self.relation = nn.Parameter(torch.full((slices,), 16 / slices))

    def route(self, examples: Tensor) -> Tensor:
        """Examples that agree with the class vector gain weight in it."""
        votes = squash(self.transform(examples))
        agreement = torch.zeros_like(votes[..., :1])
        for _ in range(_ROUTING_ROUNDS):
            induced = squash((agreement.softmax(-2) * votes).sum(-2))
            agreement = agreement + votes @ induced.unsqueeze(-1)
        return induced

    def adapt(self, task: Task) -> BoundScorer:
        induced = for_each_class(self.route, task)
        return self.scorer(forms=torch.einsum("...cd,sde->...cse", induced, self.tensor))

    def forward(self, records: Encoded, forms: Tensor) -> Tensor:
        slices = torch.einsum("...qe,...cse->...qcs", records.vectors, forms)
        return (slices + self.offsets).relu() @ self.relation


def squash(vectors: Tensor) -> Tensor:
    """The same direction, with length `n^2 / (1 + n^2)`."""
    length = vectors.norm(dim=-1, keepdim=True)
    squashed: Tensor = vectors * length / (1 + length.square())
    return squashed


METHOD = Induction
