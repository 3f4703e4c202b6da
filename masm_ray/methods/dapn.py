"""DAPN-LC: a prototypical network whose distance to each class weighs the features anew.

It is MAPN-LC without instance attention.
"""

from torch import Tensor

from masm_ray.episodes.task import Task
from masm_ray.methods.base import BoundScorer
from masm_ray.methods.parts.classes import class_means, for_each_class
from masm_ray.methods.parts.dimension_attention import DimensionAttention, most_typical
from masm_ray.methods.proto import Proto


class Dapn(Proto):
    def __init__(self, dimension: int, *, dropout: float = 0.1) -> None:
        super().__init__(dimension)
        self.dimension_attention = DimensionAttention(dimension, dropout)

    def feature_weights(self, examples: Tensor) -> Tensor:
        return self.dimension_attention.forward(examples)

    def adapt(self, task: Task) -> BoundScorer:
        weights = for_each_class(lambda rows: self.feature_weights(most_typical(rows)), task)
        return self.scorer(prototypes=class_means(task), feature_weights=weights)


METHOD = Dapn
