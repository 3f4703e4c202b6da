"""The default method: named prototypes and a kernel ridge, self-trained on the corpus.

As in MASM, a class starts from its name and adapts to unlabelled texts. Here the texts are a
sample of the user's corpus, and the result is frozen. Each round labels the sample softly and
refits. After two rounds the labels show which directions and terms matter: the space is stretched
along those directions, and prototypes over those terms join in.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import Method, State
from masm_ray.methods.parts.classes import class_sums
from masm_ray.methods.parts.focus import class_axes, stretched, term_importance
from masm_ray.methods.parts.heads import Prototypes, Ridge, SparsePrototypes
from masm_ray.methods.parts.trust import share_of_wording, spread_of, trust_in_names
from masm_ray.methods.parts.views import fit_views, less_their_mean, lexicon_of, two_views

_NAME_WEIGHT = 2.5  # an example weighs 1
_TRAINING_SHARPNESS = 10.0
_FIRST_ROUNDS, _LATER_ROUNDS = 2, 3
_SHARPNESS = 3.5


class _Capacity(NamedTuple):
    """The last three weigh a corpus text in the ridge, and each kind of prototype beside it."""

    landmarks: float
    kernel_decay: float
    penalty: float
    corpus_text: float
    prototypes: float
    terms: float


# Many examples can pin down a finer boundary than prototypes draw.
_FOR_FEW, _FOR_MANY = (
    _Capacity(600, 1.5, 6e-4, 0.07, 1, 0.7),
    _Capacity(1500, 2.5, 1e-4, 0.03, 0.15, 0.25),
)
_FEW_PER_CLASS, _MANY_PER_CLASS = 5, 30


class Adaptive(Method):
    """Each setting switches off one step, to measure what it adds."""

    batched = False
    uses_names = True

    def __init__(
        self,
        dimension: int,
        *,
        centre_names: bool = True,
        stretch: bool = True,
        telling_terms: bool = True,
    ) -> None:
        super().__init__(dimension)
        self._centre_names, self._stretch, self._telling_terms = (
            centre_names,
            stretch,
            telling_terms,
        )

    def training_scores(self, task: Task, queries: Encoded) -> Tensor:
        """Only the first step of `adapt`, the named prototypes, has a use for gradients."""
        sums = class_sums(task.examples.vectors, task.labels, task.classes)
        prototypes = sums + _NAME_WEIGHT * normalize(less_their_mean(task.names.vectors), dim=-1)
        return _TRAINING_SHARPNESS * queries.vectors @ normalize(prototypes, dim=-1).mT

    def adapt(self, task: Task) -> State:
        return self.readapt(task, fit_views(_everything(task), task.classes))

    def readapt(self, task: Task, earlier: State) -> State:
        state, everything, capacity = dict(earlier), _everything(task), _capacity_for(task)
        known = len(task.labels) + task.classes
        names, has_corpus = slice(len(task.labels), known), len(task.unlabelled) > 0
        meaning, wording = two_views(state, everything, names if self._centre_names else None)
        members = _memberships(task, torch.cat([meaning[:known], wording[:known]], 1))
        state["share"] = torch.tensor(share_of_wording((meaning[:known], wording[:known]), members))
        points = _blend(state, meaning, wording)
        scores = points @ normalize(members.T @ points[:known]).T
        rounds = _FIRST_ROUNDS if has_corpus else 1
        scores = _self_train(state, points, members, scores, capacity, rounds)
        if has_corpus:
            guesses, by_terms = _guesses(scores, known), None
            if self._stretch:
                state["class_axes"] = class_axes(points, torch.cat([members, guesses]))
                points = stretched(points, state["class_axes"])
            if self._telling_terms:
                lexicon, labels = lexicon_of(state), torch.cat([members.sign(), guesses])
                importance = term_importance(lexicon.vectors(everything.texts), labels, names)
                state["telling_rarity"] = state["term_rarity"] * importance
                rows = lexicon_of(state, "telling_rarity").vectors(everything.texts)
                by_terms = SparsePrototypes(rows, members)
            scores = _self_train(state, points, members, scores, capacity, _LATER_ROUNDS, by_terms)
        return state | {"corpus_scores": scores[known:]}

    def points(self, state: State, records: Encoded) -> Tensor:
        return _blend(state, *two_views(state, records))

    def score(self, state: State, records: Encoded) -> Tensor:
        points = self.points(state, records)
        if "class_axes" in state:
            points = stretched(points, state["class_axes"])
        scores = (
            points @ state["point_weights"] + _kernel(state, points) @ state["landmark_weights"]
        )
        if "term_weights" in state:
            lexicon = lexicon_of(state, "telling_rarity")
            by_terms, _ = lexicon.project(records.texts, state["term_weights"].numpy())
            scores += torch.from_numpy(by_terms) + state["term_bias"]
        return scores


def _everything(task: Task) -> Encoded:
    return Encoded.join(task.examples, task.names, task.unlabelled)


def _capacity_for(task: Task) -> _Capacity:
    growth = max(len(task.labels) / task.classes / _FEW_PER_CLASS, 1)
    way = min(math.log(growth, _MANY_PER_CLASS / _FEW_PER_CLASS), 1)
    pairs = zip(_FOR_FEW, _FOR_MANY, strict=True)
    return _Capacity(*(few * (many / few) ** way for few, many in pairs))


def _memberships(task: Task, points: Tensor) -> Tensor:
    """The weight of each example, then of each name, in each class."""
    examples = one_hot(task.labels, task.classes).float()
    trust = max(trust_in_names(points[: len(examples)], examples, points[len(examples) :]), 1e-3)
    # A class with no example has nothing but its name.
    name_weights = _NAME_WEIGHT * torch.where(examples.sum(0) > 0, trust, 1.0)
    return torch.cat([examples, name_weights.diag()])


def _blend(state: State, meaning: Tensor, wording: Tensor) -> Tensor:
    return torch.cat([meaning * (1 - state["share"]).sqrt(), wording * state["share"].sqrt()], 1)


def _kernel(state: State, points: Tensor) -> Tensor:
    return (state["kernel_decay"] * (points @ state["landmarks"].T - 1)).exp()


def _guesses(scores: Tensor, known: int) -> Tensor:
    return (_SHARPNESS * scores[known:] / spread_of(scores)).softmax(1)


def _self_train(
    state: State,
    points: Tensor,
    members: Tensor,
    scores: Tensor,
    capacity: _Capacity,
    rounds: int,
    by_terms: SparsePrototypes | None = None,
) -> Tensor:
    """Put the heads' weights in `state`, and return each row's held-out scores."""
    order = torch.randperm(len(points), generator=torch.Generator().manual_seed(0))
    state["landmarks"] = points[order[: round(capacity.landmarks)]]
    state["kernel_decay"] = torch.tensor(capacity.kernel_decay)
    # Nyström features: their dot products approximate the kernel.
    gram = _kernel(state, state["landmarks"]).double()
    gram.diagonal().add_(1e-3)
    identity = torch.eye(len(gram), dtype=gram.dtype)
    whitening = torch.linalg.solve_triangular(torch.linalg.cholesky(gram).T, identity, upper=True)
    features = torch.cat([points, _kernel(state, points) @ whitening.float()], 1)
    heads: list[tuple[Ridge | Prototypes | SparsePrototypes, float]] = [
        (Ridge(features, members, capacity.corpus_text, capacity.penalty), 1.0),
        (Prototypes(points, members), capacity.prototypes),
    ]
    if by_terms:
        heads.append((by_terms, capacity.terms * float(state["share"])))
    for _ in range(rounds):
        guesses = _guesses(scores, len(members))
        fits = [head.fit(guesses).with_spread(weight) for head, weight in heads]
        scores = torch.stack([fit.held_out for fit in fits]).sum(0)
    spread, linear = spread_of(scores), points.shape[1]
    state["point_weights"] = (fits[0].weights[:linear] + fits[1].weights) / spread
    state["landmark_weights"] = whitening.float() @ fits[0].weights[linear:] / spread
    if by_terms:
        state["term_weights"] = fits[2].weights / spread
        state["term_bias"] = -by_terms.centre @ state["term_weights"]
    return scores / spread


METHOD = Adaptive
