"""The steps of the default method, in order.

As in MASM, a class starts from its name and adapts to unlabelled texts. Here the texts are a
sample of the user's corpus, and the result is frozen. The classes' shares of the sample are
estimated first. Each round then gives it soft pseudo-labels and refits. After the first rounds
these show which directions part the classes, and the space is stretched along them.
"""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import normalize

from masm_ray.config import FitConfig
from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.adaptive.class_shares import log_prior
from masm_ray.methods.adaptive.pseudo_labels import one_label_each, several_labels_each
from masm_ray.methods.adaptive.reliability import lsa_share_of, name_reliability
from masm_ray.methods.adaptive.scorer import AdaptiveScorer, class_axes_of, stretched
from masm_ray.methods.adaptive.self_training import SelfTraining
from masm_ray.methods.adaptive.views import Views, blend, less_their_mean
from masm_ray.methods.base import Method, Scorer
from masm_ray.methods.parts.classes import class_sums
from masm_ray.records import Origin
from masm_ray.storage.arrays import Arrays, from_arrays

_TRAINING_INVERSE_TEMPERATURE = 10.0


class Adaptive(Method):
    """Each setting switches off one step, to measure what it adds. `FitConfig` has the rest."""

    batched = False
    uses_names = True

    def __init__(self, dimension: int, *, centre_names: bool = True, stretch: bool = True) -> None:
        super().__init__(dimension)
        self._centre_names, self._stretch = centre_names, stretch

    def training_scores(self, task: Task, queries: Encoded) -> Tensor:
        """Only the first step of `adapt`, the named prototypes, has a use for gradients."""
        sums = class_sums(task.examples.vectors, task.labels, task.classes)
        names = normalize(less_their_mean(task.names.vectors), dim=-1)
        prototypes = normalize(sums + FitConfig.name_weight * names, dim=-1)
        return _TRAINING_INVERSE_TEMPERATURE * queries.vectors @ prototypes.mT

    def adapt(self, task: Task) -> AdaptiveScorer:
        return self.adapt_and_score(task, FitConfig())[0]

    def adapt_and_score(self, task: Task, config: FitConfig) -> tuple[AdaptiveScorer, Tensor]:
        return self._fit(task, Views.fit(task, config), config)

    def readapt(self, task: Task, earlier: Scorer, config: FitConfig) -> AdaptiveScorer:
        assert isinstance(earlier, AdaptiveScorer)
        return self._fit(task, earlier.views, config)[0]

    def load_scorer(self, arrays: Arrays) -> AdaptiveScorer:
        scorer: AdaptiveScorer = from_arrays(AdaptiveScorer, arrays, "scorer")
        return scorer

    def _fit(self, task: Task, views: Views, config: FitConfig) -> tuple[AdaptiveScorer, Tensor]:
        labelled = len(task.examples) + task.classes
        names = slice(len(task.examples), labelled) if self._centre_names else None
        dense, lsa = views.transform(task.all_texts(), names)
        members = _memberships(task, torch.cat([dense[:labelled], lsa[:labelled]], 1), config)
        lsa_share = lsa_share_of((dense[:labelled], lsa[:labelled]), members)
        points, axes = blend(dense, lsa, lsa_share), None

        scores = points @ normalize(members.T @ points[:labelled]).T
        rounds = config.first_rounds if len(task.unlabelled) else 1
        if task.multi_label:
            head, scores = _with_several_labels(task, members, config).run(points, scores, rounds)
            return AdaptiveScorer(views, lsa_share, None, head), scores[labelled:]

        prior = torch.zeros(task.classes)
        if len(task.unlabelled):
            prior = log_prior(scores[labelled:], config)
        training = SelfTraining(members, partial(one_label_each, task, prior, config), config)
        head, scores = training.run(points, scores, rounds)
        if len(task.unlabelled):
            if self._stretch:
                labels = torch.cat([members, training.pseudo_labels(scores)])
                axes = class_axes_of(points, labels, config.stretch_strength)
            head, scores = training.run(stretched(points, axes), scores, config.later_rounds)
        bias = config.prior_weight_in_answers * prior
        bias += config.model_label_prior_weight * _log_shares_of_model_labels(task)
        return AdaptiveScorer(views, lsa_share, axes, head, bias), scores[labelled:] + bias


def _with_several_labels(task: Task, members: Tensor, config: FitConfig) -> SelfTraining:
    """Classes that share records must not be balanced or stretched apart.

    Their prototypes blur into each other, so the ridge counts for more. The sets of labels in the
    examples stand in for the classes' shares.
    """
    few, many = config.prototype_weight
    config = replace(config, class_balances=(0, 0), prototype_weight=(few / 2, many))
    return SelfTraining(members, partial(several_labels_each, task, config), config)


def _log_shares_of_model_labels(task: Task) -> Tensor:
    """Unlike examples, the records that a model labelled show how common each class is."""
    logs = (task.targets[task.is_from(Origin.MODEL)].sum(0) + 1).log()
    return logs - logs.mean()


def _memberships(task: Task, points: Tensor, config: FitConfig) -> Tensor:
    """The weight of each example, then of each name, in each class."""
    examples = task.memberships
    reliability = name_reliability(points[: len(examples)], examples, points[len(examples) :])
    # A class with no example has nothing but its name.
    name_weights = torch.where(examples.sum(0) > 0, max(reliability, 1e-3), 1.0)
    return torch.cat([examples, (config.name_weight * name_weights).diag()])
