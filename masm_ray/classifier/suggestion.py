"""Choosing the records most worth labelling next."""

import numpy as np
import pyarrow.compute as pc
import torch
from torch import Tensor

from masm_ray.classifier.novelty import fit_novelty, novelty_signs
from masm_ray.classifier.student import choose
from masm_ray.classifier.teacher import adapt_and_score
from masm_ray.episodes.task import Task
from masm_ray.errors import MasmError
from masm_ray.methods.base import Method

_NEIGHBOURS = 50
_ROWS_AT_ONCE = 1_000


@torch.no_grad()
def suggest(method: Method, task: Task, count: int) -> list[str]:
    """A record is doubtful if its best two classes are close, or if it seems of a new kind."""
    fresh = np.flatnonzero(pc.invert(pc.is_in(task.unlabelled.texts, task.examples.texts)))
    if not len(fresh):
        raise MasmError("The corpus has no record that is not already an example.")
    state, scores = adapt_and_score(method, task)
    records, leads = task.unlabelled.take(torch.from_numpy(fresh)), choose(scores[fresh]).lead
    close = torch.from_numpy(np.exp(-2 * leads / max(leads.mean(), 1e-6)))
    newness, _ = novelty_signs(method, state | fit_novelty(method, state, task), records)
    points, labelled = method.points(state, records), method.points(state, task.examples)
    chosen = most_worth_labelling(points, close.maximum((2 * newness).sigmoid()), labelled, count)
    texts: list[str] = records.texts.take(chosen).to_pylist()
    return texts


def most_worth_labelling(points: Tensor, doubt: Tensor, labelled: Tensor, count: int) -> list[int]:
    """Greedily, the record that speaks for the most doubt that no labelled one speaks for yet.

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
    stakes, chosen = doubt[neighbours], list[int]()
    for _ in range(min(count, len(points))):
        gains = ((reach - covered[neighbours]).relu() * stakes).sum(1)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covered[neighbours[best]] = covered[neighbours[best]].maximum(reach[best])
    return chosen
