"""For networks that are fed each example's label, and so have an input for each class."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot, pad

from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import BoundScorer, Method
from masm_ray.methods.parts.classes import support_of

_MOST_EXAMPLES = 20  # of a class: the cost grows with the square of their number


class ReadsLabels(Method):
    """A node is a text's vector, centred on the examples, and then its label."""

    default_encoder = "cnn"
    most_classes: int

    def __init__(self, dimension: int, ways: int) -> None:
        super().__init__(dimension)
        self.most_classes = ways

    def adapt(self, task: Task) -> BoundScorer:
        self.check_classes(task.classes)
        vectors, labels = support_of(task)
        marks = one_hot(labels, self.most_classes)
        kept = (marks.cumsum(0) * marks).sum(1) <= _MOST_EXAMPLES
        vectors, marks = vectors[..., kept, :], marks[kept]
        centre = vectors.mean(-2, keepdim=True)
        parts = [normalize(vectors - centre, dim=-1), marks.expand(*vectors.shape[:-1], -1)]
        return self.scorer(nodes=torch.cat(parts, -1), centre=centre, classes=labels.max() + 1)

    def unlabelled_nodes(self, records: Encoded, centre: Tensor, mark: float) -> Tensor:
        return pad(normalize(records.vectors - centre, dim=-1), (0, self.most_classes), value=mark)
