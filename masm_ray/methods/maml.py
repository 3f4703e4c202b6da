"""MAML (Finn et al., 2017): gradient steps on the examples, from a learned start.

The steps adapt a perceptron with one hidden layer over the encoder's vectors, and meta-training
differentiates through them. The paper gives each of a fixed number of classes its own starting
weights; here all share one column, so there may be any number. The encoder takes no inner step.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import BoundScorer, Method
from masm_ray.methods.parts.classes import support_of

_INPUT_LENGTH = 4.0  # inputs of length 1 would hardly move the weights in ten steps


class Maml(Method):
    default_encoder = "mean"

    def __init__(
        self, dimension: int, *, hidden: int = 300, inner_steps: int = 10, inner_rate: float = 0.1
    ) -> None:
        super().__init__(dimension)
        self._steps, self._rate = inner_steps, inner_rate
        self.first = nn.Parameter(torch.randn(dimension, hidden) * (2 / hidden) ** 0.5)
        self.last = nn.Parameter(torch.zeros(hidden, 1))

    def adapt(self, task: Task) -> BoundScorer:
        """The cross-entropy's gradients are written out, so that all episodes step at once."""
        vectors, labels = support_of(task)
        inputs, truth = _INPUT_LENGTH * vectors, one_hot(labels, task.classes)
        weights = 1 / (task.classes * labels.bincount()[labels, None])  # classes count alike
        first, last = self.first + 0, self.last.expand(-1, task.classes)
        for _ in range(self._steps):
            hidden = (inputs @ first).relu()
            errors = ((hidden @ last).softmax(-1) - truth) * weights
            first = first - self._rate * inputs.mT @ (errors @ last.mT * (hidden > 0))
            last = last - self._rate * hidden.mT @ errors
        return self.scorer(first=first, last=last)

    def forward(self, records: Encoded, first: Tensor, last: Tensor) -> Tensor:
        return (_INPUT_LENGTH * records.vectors @ first).relu() @ last


METHOD = Maml
