"""Scores for examples that the method was not shown."""

from dataclasses import dataclass

import torch

from masm_ray.config import FitConfig
from masm_ray.episodes.task import Task
from masm_ray.methods.base import Method, Scorer
from masm_ray.records import Origin
from masm_ray.text.terms import Array


@dataclass(frozen=True)
class HeldOut:
    """`rows` numbers the examples, and `scores` and `targets` have a row for each."""

    rows: Array
    scores: Array
    targets: Array

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, is_kept: Array) -> HeldOut:
        """`is_kept` has a value for each example."""
        kept = is_kept[self.rows]
        return HeldOut(self.rows[kept], self.scores[kept], self.targets[kept])

    @property
    def is_right(self) -> Array:
        return self.targets[range(len(self)), self.scores.argmax(1)] > 0


def cross_validate(
    method: Method, scorer: Scorer, task: Task, testable: list[int], config: FitConfig
) -> HeldOut:
    """Hold out stratified folds of the `testable` examples, until enough have been scored.

    The method adapts anew for each fold. A closed form will not do, since an example's label
    comes back through the corpus texts that it helped to label.
    """
    rows = torch.tensor(testable, dtype=torch.long)
    folds = torch.full_like(task.labels, -1)
    strata = task.labels + task.classes * task.is_from(Origin.MODEL)
    folds[rows[strata[rows].argsort(stable=True)]] = torch.arange(len(rows)) % config.folds
    scores, tested = torch.empty(0, task.classes), rows[:0]
    for fold in folds[rows].unique():
        shown, hidden = (folds != fold).nonzero()[:, 0], (folds == fold).nonzero()[:, 0]
        without = method.readapt(task.with_examples(shown), scorer, config)
        scores = torch.cat([scores, without.score_in_batches(task.examples.take(hidden))])
        tested = torch.cat([tested, hidden])
        if len(tested) >= config.held_out_examples:
            break
    return HeldOut(tested.numpy(), scores.numpy(), task.targets[tested].numpy())
