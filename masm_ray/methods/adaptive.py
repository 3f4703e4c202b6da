"""The default method: named prototypes and a kernel ridge, self-trained on the corpus.

As in MASM, a class starts from its name and adapts to unlabelled texts. Here the texts are a
sample of the user's corpus, and the result is frozen. Each round labels the sample softly
and refits. A text's next label comes from the fit that leaves it out, so that it cannot
confirm its own mistake; both heads give that score in closed form.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import Method, State
from masm_ray.methods.parts.classes import class_sums
from masm_ray.methods.parts.trust import share_of_wording, spread_of, trust_in_names
from masm_ray.methods.parts.views import fit_views, two_views

NAME_WEIGHT = 2.0  # an example weighs 1
_CORPUS_TEXT_WEIGHT = 0.1  # in the ridge
_CORPUS_WEIGHT = 10.0  # in a prototype, all of its texts together
_ROUNDS = 5
_SHARPNESS = 4.0
_LEAST_PENALTY = 0.3
_TRAINING_SHARPNESS = 15.0


class _Capacity(NamedTuple):
    landmarks: int
    kernel_decay: float
    penalty: float
    prototype_weight: float


# Many examples can pin down a finer boundary than prototypes draw.
_FOR_FEW, _FOR_MANY = _Capacity(600, 1.5, 6e-4, 1.0), _Capacity(1500, 3.0, 1e-4, 0.3)
_MANY_PER_CLASS = 15


class Adaptive(Method):
    batched = False
    uses_names = True

    def training_scores(self, task: Task, queries: Encoded) -> Tensor:
        """Only the first step of `adapt`, the named prototypes, has a use for gradients."""
        sums = class_sums(task.examples.vectors, task.labels, task.classes)
        prototypes = sums + NAME_WEIGHT * task.names.vectors
        return _TRAINING_SHARPNESS * queries.vectors @ normalize(prototypes, dim=-1).mT

    def adapt(self, task: Task) -> State:
        return self.readapt(task, fit_views(_everything(task)))

    def readapt(self, task: Task, earlier: State) -> State:
        state, everything = dict(earlier), _everything(task)
        meaning, wording = two_views(state, everything)
        members = _memberships(task, torch.cat([meaning, wording], 1))
        known = len(members)
        state["share"] = torch.tensor(share_of_wording((meaning[:known], wording[:known]), members))
        points = _blend(state, meaning, wording)
        order = torch.randperm(len(points), generator=torch.Generator().manual_seed(0))
        capacity = _FOR_MANY if len(task.labels) >= _MANY_PER_CLASS * task.classes else _FOR_FEW
        state["landmarks"] = points[order[: capacity.landmarks]]
        state["kernel_decay"] = torch.tensor(capacity.kernel_decay)

        # Nyström features: their dot products approximate the kernel.
        scales, axes = torch.linalg.eigh(_kernel(state, state["landmarks"]).double())
        whitening = (axes / scales.clamp(min=1e-3).sqrt()).float()
        features = torch.cat([points, _kernel(state, points) @ whitening], 1)
        weights = _self_train(features, points.shape[1], members, capacity)
        state["point_weights"] = weights[: points.shape[1]].clone()
        state["landmark_weights"] = whitening @ weights[points.shape[1] :]
        return state

    def points(self, state: State, records: Encoded) -> Tensor:
        return _blend(state, *two_views(state, records))

    def score(self, state: State, records: Encoded) -> Tensor:
        points = self.points(state, records)
        return points @ state["point_weights"] + _kernel(state, points) @ state["landmark_weights"]


def _everything(task: Task) -> Encoded:
    return Encoded.join(task.examples, task.names, task.unlabelled)


def _memberships(task: Task, points: Tensor) -> Tensor:
    """The weight of each example, then of each name, in each class."""
    examples = one_hot(task.labels, task.classes).float()
    names = points[len(examples) : len(examples) + task.classes]
    trust = max(trust_in_names(points[: len(examples)], examples, names), 1e-3)
    # A class with no example has nothing but its name.
    name_weights = NAME_WEIGHT * torch.where(examples.sum(0) > 0, trust, 1.0)
    return torch.cat([examples, name_weights.diag()])


def _blend(state: State, meaning: Tensor, wording: Tensor) -> Tensor:
    return torch.cat([meaning * (1 - state["share"]).sqrt(), wording * state["share"].sqrt()], 1)


def _kernel(state: State, points: Tensor) -> Tensor:
    return (state["kernel_decay"] * (points @ state["landmarks"].T - 1)).exp()


def _self_train(features: Tensor, linear: int, members: Tensor, capacity: _Capacity) -> Tensor:
    """Both heads as one weight matrix.

    The rows that `members` labels come first. Prototypes use the first `linear` columns.
    """
    known, points = len(members), features[:, :linear]
    corpus_weights = torch.full((len(points) - known,), _CORPUS_TEXT_WEIGHT)
    row_weights = torch.cat([members.sum(1), corpus_weights])[:, None]
    gram = (features.T @ (features * row_weights)).double()
    gram.diagonal().add_(max(capacity.penalty * float(row_weights.sum()), _LEAST_PENALTY))
    solver = features @ torch.cholesky_inverse(torch.linalg.cholesky(gram)).float()
    influence = (features * solver).sum(1, keepdim=True)
    kept = (1 - influence * row_weights).clamp(min=1e-3)
    self_dots = points.square().sum(1, keepdim=True)

    scores = points @ normalize(members.T @ points[:known]).T
    for _ in range(_ROUNDS if len(corpus_weights) else 1):
        guesses = (_SHARPNESS * scores[known:] / spread_of(scores)).softmax(1)

        targets = torch.cat([members, _CORPUS_TEXT_WEIGHT * guesses])
        # Halfway between trusting the corpus's class shares and taking them to be equal.
        targets = targets / targets.sum(0).sqrt()
        ridge = solver.T @ targets
        by_ridge = (features @ ridge - influence * targets) / kept

        shares = torch.cat([members, guesses * _CORPUS_WEIGHT / (guesses.sum(0) + _CORPUS_WEIGHT)])
        prototypes = shares.T @ points
        dots = points @ prototypes.T
        squared_norms = prototypes.square().sum(1) + shares * (shares * self_dots - 2 * dots)
        by_prototype = (dots - shares * self_dots) / squared_norms.clamp(min=1e-2).sqrt()

        prototype_scale = spread_of(by_prototype) / capacity.prototype_weight
        scores = by_ridge / spread_of(by_ridge) + by_prototype / prototype_scale
    weights = ridge / spread_of(by_ridge)
    weights[:linear] += normalize(prototypes).T / prototype_scale
    return weights / spread_of(scores)


METHOD = Adaptive
