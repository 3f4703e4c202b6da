"""Prototypical networks (Snell et al., 2017): the nearest class mean in a learned space."""

from torch import Tensor

from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import BoundScorer, Method
from masm_ray.methods.parts.classes import class_means
from masm_ray.methods.parts.distance import InverseTemperature, squared_distances


class Proto(Method):
    default_encoder = "cnn"

    def __init__(self, dimension: int) -> None:
        super().__init__(dimension)
        self.sharpness = InverseTemperature()

    def adapt(self, task: Task) -> BoundScorer:
        return self.scorer(prototypes=class_means(task))

    def forward(
        self, records: Encoded, prototypes: Tensor, feature_weights: Tensor | None = None
    ) -> Tensor:
        distances = squared_distances(records.vectors, prototypes, feature_weights)
        return self.sharpness.forward(distances)


METHOD = Proto
