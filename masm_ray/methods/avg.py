"""The mean word vector, and the nearest class mean.

Under its own encoder it has no weights, so training leaves it as it is. It follows no paper, and
departs from the usual baseline in scaling each text's mean to length 1.
"""

from torch import Tensor

from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import Method, State
from masm_ray.methods.parts.classes import class_means
from masm_ray.methods.parts.distance import squared_distances

_SHARPNESS = 10.0


class Avg(Method):
    default_encoder = "mean"

    def adapt(self, task: Task) -> State:
        return {"means": class_means(task)}

    def score(self, state: State, records: Encoded) -> Tensor:
        return -_SHARPNESS * squared_distances(records.vectors, state["means"])


METHOD = Avg
