"""MLADA (Han et al., 2021): attention that hides which classes a text is from, and a ridge head.

A discriminator learns to tell an episode's queries from texts of other classes, and the encoder
learns to defeat it. The paper updates the two in turn; here one step does both, by reversing the
discriminator's gradient on its way into the encoder.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import BoundScorer, Method
from masm_ray.methods.parts.classes import support_of
from masm_ray.methods.parts.ridge_head import RidgeHead


class Mlada(Method):
    default_encoder = "lstm-mean"
    wants_outsiders = True

    def __init__(self, dimension: int) -> None:
        super().__init__(dimension)
        self.head = RidgeHead()
        self.discriminator = nn.Sequential(
            nn.Linear(dimension, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 1)
        )

    def adapt(self, task: Task) -> BoundScorer:
        return self.scorer(weights=self.head.forward(*support_of(task), task.classes))

    def forward(self, records: Encoded, weights: Tensor) -> Tensor:
        return records.vectors @ weights

    def outsider_loss(self, queries: Tensor, outsiders: Tensor) -> Tensor:
        inside, outside = (self.discriminator(2 * x.detach() - x) for x in (queries, outsiders))
        return torch.cat([softplus(-inside), softplus(outside)], -2).mean()


METHOD = Mlada
