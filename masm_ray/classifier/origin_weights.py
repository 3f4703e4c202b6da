"""How much invented and model-labelled texts count, beside a person's example.

A weight is judged by how well it predicts the people's examples, each left out in turn. There may
be few of those or none, so each origin also has a test of its own, which needs no person's label.
Nearest prototypes stand in for the teacher, since they can leave an example out in closed form.
"""

import math
from dataclasses import dataclass, replace
from itertools import compress

import torch
from torch import Tensor
from torch.nn.functional import normalize

from masm_ray.classifier.agreement import InEachView, TwoViews
from masm_ray.classifier.examples import ExampleSet
from masm_ray.classifier.fitting import TaskEncoder
from masm_ray.config import FitConfig
from masm_ray.methods.adaptive.reliability import INVERSE_TEMPERATURES, LeftOut, log_likelihood
from masm_ray.methods.adaptive.views import blend
from masm_ray.records import Origin

_FACTORS = torch.tensor([0.25, 0.5, 1.0, 1.5])  # of the usual weight
_LOG_PRIOR = (-2 * _FACTORS.log().square()).log_softmax(0)
# People's examples are few and noisy, so they move a weight only as far as they clearly show.
_DISCOUNT = 3.0
_LOG_ODDS_OF_USE, _MAX_LOG_ODDS = 2.0, 12.0
# A good writer raises the views' agreement by 0.05 to 0.3, and a bad one does not raise it.
_AGREEMENT_GAIN, _LOG_ODDS_A_GAIN = 0.05, 100
_LOG_ODDS_AGAINST_GUESSING, _MOST_GUESSED = 4.0, 0.7
_MOST_SWAY, _MISREAD = 1.5, 0.5
_MOST_ROWS = 2_000


@dataclass(frozen=True)
class Weigher:
    """It can weigh any examples over the corpus that `views` were fitted to."""

    encoder: TaskEncoder
    views: TwoViews
    config: FitConfig
    labeller_errs: float = 1.0  # on at most this share of texts, as far as a check has shown

    def weighed(self, examples: ExampleSet) -> ExampleSet:
        """With `origin_weights`, and without the texts that do harm or no good."""
        task = self.encoder.task(replace(examples, origin_weights={}), [])
        labelled, weights = self.views.labelled(task), dict[Origin, float]()
        points, kept = blend(*labelled, 0.5), task.is_from(Origin.PERSON)
        members = self.views.with_names(task.memberships * kept[:, None])
        people = _some(kept)
        for origin, usual in (
            (Origin.INVENTED, self.config.invented_weight),
            (Origin.MODEL, self.config.model_label_weight),
        ):
            if not (rows := task.is_from(origin)).any():
                continue
            added = torch.zeros_like(members)
            added[: len(rows)] = usual * task.memberships * rows[:, None]
            if origin == Origin.INVENTED:
                added[_are_guesses(points, members, added, 1.0)] = 0
                added[:, _misread_classes(points, members, added)] = 0
            else:
                added[_are_guesses(points, members, added, self.labeller_errs)] = 0
            rows = added[: len(rows)].sum(1) > 0
            log_odds = _MAX_LOG_ODDS if rows.any() else -math.inf
            if origin == Origin.INVENTED and rows.any():
                log_odds = _LOG_ODDS_OF_USE + self._log_odds_by_agreement(labelled, added)
            factor = _factor(points, members, added, people, log_odds)
            members, weights[origin] = members + factor * added, round(factor * usual, 2)
            kept |= rows & (factor > 0)
        return replace(examples, rows=list(compress(examples.rows, kept)), origin_weights=weights)

    def accuracy(self, examples: ExampleSet, rows: Tensor) -> float:
        """The share of these examples that the prototypes get right, each being left out."""
        task = self.encoder.task(examples, [])
        points, members = (
            blend(*self.views.labelled(task), 0.5),
            self.views.with_names(task.memberships),
        )
        best = LeftOut.of(points, members, rows).cosines().argmax(1)
        return float((task.targets[rows, best] > 0).float().mean())

    def _log_odds_by_agreement(self, labelled: InEachView, invented: Tensor) -> float:
        """The log odds that invented texts are of use, from the corpus alone.

        Texts that say what a class's records are like make the two views agree on more records
        than the names alone do. Nonsense does not, and nor does repeating the name.
        """
        if self.views.corpus is None:
            return 0.0
        names = self.views.with_names(torch.zeros_like(invented[: -invented.shape[1]]))
        before, after = (self.views.agreement(labelled, m) for m in (names, names + invented))
        share_of_classes = float((invented.sum(0) > 0).float().mean())
        return _LOG_ODDS_A_GAIN * (after - before - _AGREEMENT_GAIN * share_of_classes)


def _are_guesses(points: Tensor, members: Tensor, added: Tensor, most: float) -> Tensor:
    """Which of the `added` labels do not follow from their texts, as all other labels see it.

    Each is taken to be a guess with one probability, of up to `most`, and otherwise to follow a
    softmax of the cosines. Both are fitted. A good labeller then keeps its surprising labels, which
    teach the most, and a careless one loses them.
    """
    is_guess = added.sum(1) > 0
    rows = is_guess.nonzero()[:, 0]
    # A labeller that always gives one class must not make that class over in its own image.
    limited = added * (_MOST_SWAY * members.sum(0) / added.sum(0)).clamp(max=1)
    cosines, own = LeftOut.of(points, members + limited, rows).cosines(), added[rows] > 0
    if_read = torch.stack([((cosines * t).softmax(1) * own).sum(1) for t in INVERSE_TEMPERATURES])
    shares = torch.linspace(0, most, 21)[:, None]
    read = (1 - shares[..., None]) * if_read
    guessed = (shares[..., None] * own.float().mean(1)).expand_as(read)
    posterior = (read + guessed).log().sum(2) - _LOG_ODDS_AGAINST_GUESSING * shares
    best = torch.unravel_index(posterior.argmax(), posterior.shape)
    if shares[best[0]] <= _MOST_GUESSED:
        is_guess[rows] = guessed[best] > read[best]
    return is_guess


def _misread_classes(points: Tensor, by_people: Tensor, added: Tensor) -> Tensor:
    """Where the invented texts are far more like another class's examples than like their own's.

    An office may mean by a name something other than the model takes it to mean.
    """
    cosines = normalize(added.T @ points) @ normalize(by_people.T @ points).T
    has_examples = by_people[: -len(cosines)].sum(0) > 0
    return has_examples & (cosines.diagonal() < _MISREAD * cosines.amax(1))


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
