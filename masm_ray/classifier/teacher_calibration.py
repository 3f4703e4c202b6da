"""Calibrating the teacher on its held-out examples.

Their accuracy alone would mislead: examples are spread evenly over the classes, and those that
`suggest` chose are the hard ones. But a hard example has a narrow margin, as a hard record has. So
the curve from margin to accuracy carries over, and its mean on the corpus estimates accuracy there.
"""

from dataclasses import replace

import torch

from masm_ray.classifier.agreement import TwoViews
from masm_ray.classifier.calibration import (
    OFFSETS,
    Calibrator,
    Top,
    fit_inverse_temperature,
    top_class,
)
from masm_ray.classifier.cross_validation import HeldOut
from masm_ray.config import FitConfig
from masm_ray.episodes.task import Task
from masm_ray.methods.parts.spread import spread_of
from masm_ray.records import Origin
from masm_ray.text.terms import Array

# With no example to test, a guess from the corpus stands in for this many of them.
_GUESS_IN_EXAMPLES, _BEST_GUESS = 25, 0.88


def calibrate_teacher(
    typical_scores: Array, held_out: HeldOut, top: Top, task: Task, config: FitConfig
) -> Calibrator:
    """`typical_scores` are of texts that the teacher did not learn from, and set the scale.

    `top` has the answers to the held-out examples or, if there are none, to the corpus.
    """
    right, tested = float(held_out.is_right.sum()), len(held_out)
    if not tested and len(task.unlabelled) >= config.min_corpus_records:
        right, tested = _GUESS_IN_EXAMPLES * _guessed_accuracy(task, config), _GUESS_IN_EXAMPLES
    typical = top_class(typical_scores)
    prior = config.prior_inverse_temperature / float(spread_of(torch.from_numpy(typical_scores)))
    noise = config.label_noise_share * _share(tested - right, tested)
    calibrator = Calibrator.fit(
        top if tested else typical,
        accuracy=_share(right, tested),
        classes=task.classes,
        inverse_temperature=fit_inverse_temperature(
            held_out.scores, held_out.targets, prior, noise
        ),
        # No answer may be very sure where the examples are hard, or few.
        ceiling=1 - (0.1 * (tested - right) + 0.5) / (tested + 2),
        slope=config.confidence_slope,
        typical_margin=float(typical.margin.mean()),
    )
    # Each fold lacks some examples, which costs most where a class has only one.
    examples_per_class = max(float(task.weights.sum()) / task.classes, 1)
    # It lacks some of a model's labels too, and each of those was chosen to teach much.
    by_model = float(task.is_from(Origin.MODEL).sum()) / max(len(task.examples), 1)
    offset = calibrator.offset + config.fold_bonus * (1 / examples_per_class + by_model)
    return replace(calibrator, offset=min(offset, OFFSETS[1]))


def _guessed_accuracy(task: Task, config: FitConfig) -> float:
    views = TwoViews.fit(task, config)
    agreement = views.agreement(views.labelled(task), views.with_names(task.memberships))
    return min(config.accuracy_per_agreement * agreement, _BEST_GUESS)


def _share(count: float, total: int) -> float:
    """By Laplace's rule, which has an answer for no trials too."""
    return (count + 1) / (total + 2)
