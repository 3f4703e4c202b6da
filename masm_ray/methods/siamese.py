"""Siamese networks (Koch et al., 2015): a learned weighted L1 distance says if two texts match.

A class scores what its best-matching example does. The paper trains a sigmoid on single pairs;
here the loss is the episode's cross-entropy, and the weights are kept positive.
"""

import torch
from torch import Tensor, nn

from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import BoundScorer, Method
from masm_ray.methods.parts.classes import class_maxima, support_of


class Siamese(Method):
    default_encoder = "cnn"

    def __init__(self, dimension: int) -> None:
        super().__init__(dimension)
        self.log_weights = nn.Parameter(torch.full((dimension,), 20 / dimension**0.5).log())

    def adapt(self, task: Task) -> BoundScorer:
        examples, labels = support_of(task)
        return self.scorer(examples=examples, labels=labels)

    def forward(self, records: Encoded, examples: Tensor, labels: Tensor) -> Tensor:
        weights = self.log_weights.exp()
        apart = torch.cdist(records.vectors * weights, examples * weights, p=1)
        return class_maxima(-apart, labels)


METHOD = Siamese
