"""HATT (Gao et al., 2019): each query weighs a class's examples into a prototype of its own.

The distance to it weighs the features, as in DAPN-LC, whose kernels take any number of examples
where the paper's take one number.
"""

from torch import Tensor, nn

from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import BoundScorer
from masm_ray.methods.dapn import Dapn
from masm_ray.methods.parts.classes import class_maxima, class_sums, support_of
from masm_ray.methods.parts.memory import in_parts


class Hatt(Dapn):
    def __init__(self, dimension: int, *, dropout: float = 0.1) -> None:
        super().__init__(dimension, dropout=dropout)
        self.project = nn.Linear(dimension, dimension)

    def adapt(self, task: Task) -> BoundScorer:
        examples, labels = support_of(task)
        return self.scorer(**super().adapt(task).fitted, examples=examples, labels=labels)

    def forward(  # type: ignore[override]
        self,
        records: Encoded,
        prototypes: Tensor,
        feature_weights: Tensor,
        examples: Tensor,
        labels: Tensor,
    ) -> Tensor:
        examples, weights = examples.unsqueeze(-3), feature_weights.unsqueeze(-3)
        keys, classes = self.project(examples), prototypes.shape[-2]

        def distances(queries: Tensor) -> Tensor:
            queries = queries.unsqueeze(-2)
            affinity = (keys * self.project(queries)).tanh().sum(-1)
            highest = class_maxima(affinity.detach(), labels)[..., labels]
            odds = (affinity - highest).exp().unsqueeze(-1)
            sums, totals = (class_sums(x, labels, classes) for x in (odds * examples, odds))
            return (weights * (sums / totals - queries).square()).sum(-1)

        return self.sharpness.forward(in_parts(distances, records.vectors, examples.numel()))


METHOD = Hatt
