"""Working class by class, when classes have any number of examples."""

from collections.abc import Callable

import torch
from torch import Tensor

from masm_ray.episodes.task import Task

_ROWS_AT_ONCE = 512


def support_of(task: Task) -> tuple[Tensor, Tensor]:
    """The examples' vectors and labels. A class with no example has its name as one."""
    bare = (task.labels.bincount(minlength=task.classes) == 0).nonzero()[:, 0]
    if not len(bare):
        return task.examples.vectors, task.labels
    vectors = torch.cat([task.examples.vectors, task.names.vectors[..., bare, :]], -2)
    return vectors, torch.cat([task.labels, bare])


def class_sums(rows: Tensor, labels: Tensor, classes: int) -> Tensor:
    return rows.new_zeros(*rows.shape[:-2], classes, rows.shape[-1]).index_add(-2, labels, rows)


def class_means(task: Task) -> Tensor:
    vectors, labels = support_of(task)
    return class_sums(vectors, labels, task.classes) / labels.bincount()[:, None]


def for_each_class(summarise: Callable[[Tensor], Tensor], task: Task) -> Tensor:
    """Apply a function from (..., examples, features) to (..., outputs) to each class.

    Classes with equally many examples go through it together, so it needs no mask.
    """
    vectors, labels = support_of(task)
    counts, by_class = labels.bincount(), labels.argsort(stable=True)
    starts = counts.cumsum(0) - counts
    summaries, order = [], []
    for count in counts.unique().tolist():
        for classes in (counts == count).nonzero()[:, 0].split(max(1, _ROWS_AT_ONCE // count)):
            rows = by_class[starts[classes, None] + torch.arange(count, device=labels.device)]
            summaries.append(summarise(vectors[..., rows, :]))
            order.append(classes)
    return torch.cat(summaries, -2)[..., torch.cat(order).argsort(), :]
