"""Working class by class, when classes have any number of examples."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from masm_ray.episodes.task import Encoded, Task, Words

_ROWS_AT_ONCE = 512


def support_of(task: Task) -> tuple[Tensor, Tensor]:
    """The examples' vectors and labels. A class with no example has its name as one."""
    bare = _bare_classes(task)
    if not len(bare):
        return task.examples.vectors, task.labels
    vectors = torch.cat([task.examples.vectors, task.names.vectors[..., bare, :]], -2)
    return vectors, torch.cat([task.labels, bare])


def word_support_of(task: Task) -> Encoded:
    """The same texts as `support_of`, with their words."""
    bare, examples, names = _bare_classes(task), task.examples.words, task.names.words
    if not len(bare):
        return task.examples
    assert examples and names
    tokens = np.concatenate([examples.tokens, names.tokens[bare.numpy()]])
    return Encoded.textless(support_of(task)[0], Words(tokens, names.encoder))


def _bare_classes(task: Task) -> Tensor:
    return (task.labels.bincount(minlength=task.classes) == 0).nonzero()[:, 0]


def class_maxima(columns: Tensor, labels: Tensor) -> Tensor:
    """From a column an example to a column a class, each of which has an example."""
    empty = columns.new_zeros(*columns.shape[:-1], int(labels.max()) + 1)
    return empty.scatter_reduce(-1, labels.expand_as(columns), columns, "amax", include_self=False)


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
