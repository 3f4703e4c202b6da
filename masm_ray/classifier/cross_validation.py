"""Scores for examples that the method was not shown."""

from dataclasses import replace

import torch
from torch import Tensor

from masm_ray.episodes.task import Task
from masm_ray.methods.base import Method, State

_FOLDS = 5
_ENOUGH = 300


def held_out_scores(method: Method, task: Task, state: State) -> tuple[Tensor, Tensor]:
    """Scores and numbers of held-out examples: all of them, or some hundreds.

    The method adapts anew for each fold. A closed form will not do, since an example's label
    comes back through the corpus texts that it helped to label.
    """
    folds = torch.empty_like(task.labels)
    folds[task.labels.argsort(stable=True)] = torch.arange(len(folds)) % _FOLDS
    scores, rows = torch.empty(0, task.classes), task.labels[:0]
    for fold in folds.unique():
        shown, hidden = (folds != fold).nonzero()[:, 0], (folds == fold).nonzero()[:, 0]
        fewer = replace(task, examples=task.examples.take(shown), labels=task.labels[shown])
        fold_scores = method.score(method.readapt(fewer, state), task.examples.take(hidden))
        scores, rows = torch.cat([scores, fold_scores]), torch.cat([rows, hidden])
        if len(rows) >= _ENOUGH:
            break
    return scores, rows
