"""The mean word vector, and the nearest class mean.

Under its own encoder it has no weights, so training leaves it as it is. It follows no paper, and
departs from the usual baseline in scaling each text's mean to length 1.
"""

from torch import Tensor

from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import BoundScorer, Method
from masm_ray.methods.parts.classes import class_means
from masm_ray.methods.parts.distance import squared_distances

_INVERSE_TEMPERATURE = 10.0


class Avg(Method):
    default_encoder = "mean"

    def adapt(self, task: Task) -> BoundScorer:
        return self.scorer(means=class_means(task))

    def forward(self, records: Encoded, means: Tensor) -> Tensor:
        return -_INVERSE_TEMPERATURE * squared_distances(records.vectors, means)


METHOD = Avg
