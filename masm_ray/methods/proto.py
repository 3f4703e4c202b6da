"""Prototypical networks (Snell et al., 2017): the nearest class mean in a learned space."""

from torch import Tensor

from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import Method, State
from masm_ray.methods.parts.classes import class_means
from masm_ray.methods.parts.distance import Sharpness, squared_distances


class Proto(Method):
    default_encoder = "cnn"

    def __init__(self, dimension: int) -> None:
        super().__init__(dimension)
        self.sharpness = Sharpness()

    def adapt(self, task: Task) -> State:
        return {"prototypes": class_means(task)}

    def score(self, state: State, records: Encoded) -> Tensor:
        return self.sharpness.forward(squared_distances(records.vectors, state["prototypes"]))


METHOD = Proto
