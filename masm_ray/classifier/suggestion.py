"""Choosing the records most worth labelling next."""

import numpy as np
import torch
from torch import Tensor

from masm_ray.classifier.calibration import sigmoid, top_class
from masm_ray.classifier.fitting import as_if_unseen, without_model_labels
from masm_ray.classifier.multi_label import label_margin
from masm_ray.classifier.novelty import NoveltyDetector
from masm_ray.config import FitConfig
from masm_ray.episodes.task import Task
from masm_ray.errors import MasmError
from masm_ray.methods.base import Method
from masm_ray.methods.parts.label_sets import LabelSets
from masm_ray.text.terms import Array

_NEIGHBOURS = 50
_ROWS_AT_ONCE = 1_000


@torch.no_grad()
def suggest(method: Method, task: Task, count: int, config: FitConfig) -> list[int]:
    """Rows of the corpus. One is uncertain if its best classes are close, or it seems novel.

    A record that only a model has labelled is offered too, and is scored without that label.
    """
    trusted = without_model_labels(task)
    fresh = trusted.fresh_rows()
    if not len(fresh):
        raise MasmError("The corpus has no record that is not already an example.")
    scorer, adapted = method.adapt_and_score(task, config)
    scores = adapted.numpy()
    if len(fresh) > len(task.fresh_rows()):
        scores = as_if_unseen(method, scorer, task, scores, config)[1]
    records = task.unlabelled.take(torch.from_numpy(fresh))
    own = margins(task, scores, config)[fresh]
    novel_class = NoveltyDetector.fit(scorer, task, config).score(scorer, records).novel_class
    close = np.exp(-2 * own / max(own.mean(), 1e-6))
    uncertainty = torch.from_numpy(np.maximum(close, sigmoid(2 * novel_class)))
    chosen = _cover(scorer.embed(records), uncertainty, scorer.embed(trusted.examples), count)
    return [int(fresh[at]) for at in chosen]


def margins(task: Task, scores: Array, config: FitConfig) -> Array:
    """How far each corpus record is from getting another label, or one more or fewer."""
    if not task.multi_label:
        return top_class(scores).margin
    return label_margin(LabelSets.fit(task, scores, config).probabilities(scores), config)


def _cover(points: Tensor, uncertainty: Tensor, labelled: Tensor, count: int) -> list[int]:
    """Greedy facility location: each pick is near the most uncertainty that is not yet covered.

    The least sure records alone would be odd ones, and many would be near copies of each other.
    """
    nearest = [
        (rows @ points.T).topk(min(_NEIGHBOURS, len(points)), 1)
        for rows in points.split(_ROWS_AT_ONCE)
    ]
    reach, neighbours = (torch.cat(part) for part in zip(*nearest, strict=True))
    covered = torch.zeros(len(points))
    for rows in labelled.split(_ROWS_AT_ONCE) if len(labelled) else ():
        covered = covered.maximum((points @ rows.T).amax(1))
    stakes, chosen = uncertainty[neighbours], list[int]()
    for _ in range(min(count, len(points))):
        gains = ((reach - covered[neighbours]).relu() * stakes).sum(1)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covered[neighbours[best]] = covered[neighbours[best]].maximum(reach[best])
    return chosen
