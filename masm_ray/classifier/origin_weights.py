"""How much invented and model-labelled texts count, beside a person's example.

A weight is judged by how well it predicts the people's examples, each left out in turn. There may
be few of those or none, so each origin also has a test of its own, which needs no person's label.
Nearest prototypes stand in for the teacher, since they can leave an example out in closed form.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from masm_ray.classifier.examples import ExampleSet
from masm_ray.classifier.fitting import TaskEncoder
from masm_ray.config import FitConfig
from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.adaptive.reliability import LeftOut, log_likelihood
from masm_ray.methods.adaptive.views import Views, blend
from masm_ray.methods.parts.spread import spread_of
from masm_ray.records import Origin

_FACTORS = torch.tensor([0.25, 0.5, 1.0, 1.5])  # of the usual weight
_LOG_PRIOR = (-2 * _FACTORS.log().square()).log_softmax(0)
# People's examples are few and noisy, so they move a weight only as far as they clearly show.
_DISCOUNT = 3.0
_LOG_ODDS_OF_USE, _MAX_LOG_ODDS = 2.0, 12.0
# A good writer raises the views' agreement by 0.05 to 0.3, and a bad one does not raise it.
_AGREEMENT_GAIN, _LOG_ODDS_A_GAIN = 0.05, 100
_MOST_ROWS = 2_000


@dataclass(frozen=True)
class Weigher:
    """It can weigh any examples over the corpus that it was fitted to."""

    encoder: TaskEncoder
    views: Views
    corpus: tuple[Tensor, Tensor] | None  # in each view, if there is enough of one
    config: FitConfig

    @classmethod
    def fit(cls, encoder: TaskEncoder, task: Task, config: FitConfig) -> Self:
        corpus = next(task.unlabelled.batches(_MOST_ROWS))
        views = Views.fit(replace(task, unlabelled=corpus), config)
        enough = len(corpus) >= config.min_corpus_records
        return cls(encoder, views, views.transform(corpus) if enough else None, config)

    def weighed(self, examples: ExampleSet) -> ExampleSet:
        """With `origin_weights`, and without the texts of an origin that does harm or no good."""
        task = self.encoder.task(replace(examples, origin_weights={}), [])
        views, weights = self._labelled(task), dict[Origin, float]()
        points, people = blend(*views, 0.5), _some(task.is_from(Origin.PERSON))
        own = task.memberships
        members = self._with_names(own * task.is_from(Origin.PERSON)[:, None])
        usual = {
            Origin.INVENTED: self.config.invented_weight,
            Origin.MODEL: self.config.model_label_weight,
        }
        for origin, weight in usual.items():
            if not (rows := task.is_from(origin)).any():
                continue
            added = (
                torch.cat([own * rows[:, None], torch.zeros(task.classes, task.classes)]) * weight
            )
            if origin == Origin.INVENTED:
                log_odds = self._by_agreement(views, added)
            else:
                log_odds = _by_consistency(points, members + added, _some(rows))
            factor = _factor(points, members, added, people, log_odds)
            members, weights[origin] = members + factor * added, round(factor * weight, 2)
        useless = [origin for origin, weight in weights.items() if not weight]
        return replace(examples.without(*useless), origin_weights=weights)

    def accuracy(self, examples: ExampleSet, rows: Tensor) -> float:
        """The share of these examples that the prototypes get right, each being left out."""
        task = self.encoder.task(examples, [])
        points, members = blend(*self._labelled(task), 0.5), self._with_names(task.memberships)
        best = LeftOut.of(points, members, rows).cosines().argmax(1)
        return float((task.targets[rows, best] > 0).float().mean())

    def _labelled(self, task: Task) -> tuple[Tensor, Tensor]:
        names = slice(len(task.examples), None)
        return self.views.transform(Encoded.join(task.examples, task.names), names)

    def _with_names(self, memberships: Tensor) -> Tensor:
        return torch.cat([memberships, self.config.name_weight * torch.eye(memberships.shape[1])])

    def _by_agreement(self, views: tuple[Tensor, Tensor], invented: Tensor) -> float:
        """The log odds that invented texts are of use, from the corpus alone.

        Texts that say what a class's records are like make the dense and the LSA view agree on
        more records than the names alone do. Nonsense does not, and nor does repeating the name.
        """
        if (corpus := self.corpus) is None:
            return _LOG_ODDS_OF_USE

        def agreement(members: Tensor) -> float:
            dense, lsa = (
                (records @ normalize(members.T @ view).T).argmax(1)
                for records, view in zip(corpus, views, strict=True)
            )
            return float((dense == lsa).float().mean())

        names = self._with_names(torch.zeros_like(invented[: -invented.shape[1]]))
        gain = agreement(names + invented) - agreement(names)
        share_of_classes = float((invented.sum(0) > 0).float().mean())
        return _LOG_ODDS_OF_USE + _LOG_ODDS_A_GAIN * (gain - _AGREEMENT_GAIN * share_of_classes)


def _by_consistency(points: Tensor, members: Tensor, rows: Tensor) -> float:
    """The log odds that these labels follow from the texts, and were not drawn at random."""
    cosines, targets = LeftOut.of(points, members, rows).cosines(), normalize(members[rows], p=1)
    loss = cross_entropy(cosines / spread_of(cosines), targets, reduction="sum")
    return _LOG_ODDS_OF_USE + len(rows) * math.log(members.shape[1]) - float(loss)


def _factor(
    points: Tensor, members: Tensor, added: Tensor, people: Tensor, log_odds: float
) -> float:
    """The posterior mean of the factor on `added`, or 0 if it is more likely of no use at all."""
    without, *others = (
        log_likelihood(LeftOut.of(points, members + f * added, people).cosines(), members[people])
        for f in [0, *_FACTORS]
    )
    posterior = _LOG_PRIOR + (torch.stack(others) - without) / _DISCOUNT
    if posterior.logsumexp(0) + min(log_odds, _MAX_LOG_ODDS) < 0:
        return 0.0
    return float(posterior.softmax(0) @ _FACTORS)


def _some(is_chosen: Tensor) -> Tensor:
    rows = is_chosen.nonzero()[:, 0]
    return rows[:: len(rows) // _MOST_ROWS + 1]
