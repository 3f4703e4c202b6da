"""How much each example counts in the contrastive loss of MASM and Meta-SN."""

from torch import Tensor

from masm_ray.episodes.task import Task
from masm_ray.methods.parts.classes import class_sums
from masm_ray.methods.parts.distance import distances

_MOST_UNLABELLED = 1_000


def example_weights(task: Task, by_queries: bool, layer: Tensor | None = None) -> Tensor:
    """Within each class, `softmax(-mean distance to the unlabelled texts)`, or else equal shares.

    The distances are taken after `layer`, if there is one. A lone example always weighs 1.
    """
    examples = task.examples.vectors
    odds = examples.new_ones(*examples.shape[:-1], 1)
    if by_queries and len(task.unlabelled):
        unlabelled = task.unlabelled.vectors[..., :_MOST_UNLABELLED, :]
        if layer is not None:
            examples, unlabelled = examples @ layer, unlabelled @ layer
        odds = (-distances(examples, unlabelled).mean(-1, keepdim=True)).exp()
    return odds / class_sums(odds, task.labels, task.classes)[..., task.labels, :]
