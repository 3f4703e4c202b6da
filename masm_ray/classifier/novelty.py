"""How unlike every known class a record is, to the teacher.

Self-training draws a class without examples into the nearest that has some, so confidence cannot
show it. Here only what was labelled counts. A record is akin to the known classes if it is near
one's examples, for how crowded its part of the corpus is, and if its neighbours are too.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import Method, State
from masm_ray.methods.parts.classes import class_sums

_CROWD, _MOST_EXAMPLES = 4_000, 2_000
_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 4, 20
_CROWDING_WEIGHT = 0.5
_HOPS = 3  # neighbours of neighbours count too
# Standard deviations from the known records' mean at which a record is new, and strange.
_NEW, _STRANGE = 1.8, 3.5
# Unrelated texts have a cosine of about 0 to 0.2 under sentence encoders trained by contrast.
_UNRELATED, _LEAST_SPREAD = 0.2, 0.05
_ENOUGH_TO_COMPARE = 20


def fit_novelty(method: Method, state: State, task: Task) -> State:
    crowd = task.unlabelled.take(torch.arange(min(len(task.unlabelled), _CROWD)))
    examples, corpus = method.points(state, task.examples), method.points(state, crowd)
    sums = _labelled_sums(method, state, task)
    some = torch.linspace(0, len(examples) - 1, min(len(examples), _MOST_EXAMPLES)).long()
    known = torch.cat([crowd.vectors, task.examples.vectors[some]])
    fitted = {
        "anchors": normalize(sums),
        "crowd": corpus.half(),
        "known": torch.cat([known, task.names.vectors]).half(),
        "crowd_kinship": torch.zeros(len(corpus)),
    }
    nearest = (corpus @ fitted["anchors"].T).amax(1)
    for _ in range(_HOPS):
        fitted["crowd_kinship"] = _kinship(fitted, corpus, nearest)
    # An example shows what a known record is like, once its own part in its class is removed.
    examples, labels = examples[some], task.labels[some]
    to_own = (examples * normalize(sums[labels] - examples)).sum(1, keepdim=True)
    held_out = (examples @ fitted["anchors"].T).scatter(1, labels[:, None], to_own).amax(1)
    if len(examples) >= 2 * task.classes:
        usual = _kinship(fitted, examples, held_out)
    else:
        usual = _kinship(fitted, corpus, nearest)
    fitted["least_kinship"] = _bar(usual, _NEW, floor=-torch.inf)
    closeness = _similarities(known, fitted["known"]).amax(1)
    fitted["least_closeness"] = _bar(closeness, _STRANGE, floor=_UNRELATED)
    return {f"novelty/{name}": tensor for name, tensor in fitted.items()}


def novelty_signs(method: Method, state: State, records: Encoded) -> tuple[Tensor, Tensor]:
    """Newness and strangeness, as `answers.Evidence` defines them."""
    fitted = {name.removeprefix("novelty/"): tensor for name, tensor in state.items()}
    points = method.points(state, records)
    kinship = _kinship(fitted, points, (points @ fitted["anchors"].T).amax(1))
    closeness = (records.vectors @ fitted["known"].float().T).amax(1)
    return _short_of(fitted["least_kinship"], kinship), _short_of(
        fitted["least_closeness"], closeness
    )


def class_anchors(method: Method, state: State, task: Task) -> Tensor:
    """Each class's direction, from what was labelled alone."""
    return normalize(_labelled_sums(method, state, task))


def _labelled_sums(method: Method, state: State, task: Task) -> Tensor:
    examples = class_sums(method.points(state, task.examples), task.labels, task.classes)
    return examples + method.points(state, task.names)


def _kinship(fitted: State, points: Tensor, to_nearest_class: Tensor) -> Tensor:
    crowd = fitted["crowd"]
    if len(crowd) < _ENOUGH_TO_COMPARE:
        return to_nearest_class
    count = min(
        max(len(crowd) // len(fitted["anchors"]) // 4, _FEWEST_NEIGHBOURS), _MOST_NEIGHBOURS
    )
    similarity, neighbours = _similarities(points, crowd).topk(count, 1)
    own = to_nearest_class - _CROWDING_WEIGHT * similarity.mean(1)
    return own + fitted["crowd_kinship"][neighbours].mean(1)


def _similarities(points: Tensor, others: Tensor) -> Tensor:
    """Dot products, with -1 for a point and itself."""
    others = others.float()
    dots = points @ others.T
    same = 2 * dots > points.square().sum(1, keepdim=True) + others.square().sum(1) - 1e-3
    return dots.masked_fill_(same, -1)


def _bar(usual: Tensor, deviations: float, floor: float) -> Tensor:
    """A threshold below the usual values, and their spread."""
    if len(usual) < _ENOUGH_TO_COMPARE:
        return torch.tensor([floor, _LEAST_SPREAD])
    middle = float(usual.median())
    spread = max(1.25 * float((usual - middle).abs().mean()), _LEAST_SPREAD)
    bar = middle - deviations * spread
    return torch.tensor([bar, spread] if bar > floor else [floor, _LEAST_SPREAD])


def _short_of(bar: Tensor, values: Tensor) -> Tensor:
    return ((bar[0] - values) / bar[1]).clamp(-6, 6)
