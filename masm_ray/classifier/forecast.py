"""Calibrating the teacher to a forecast of its accuracy on the corpus, which has no labels.

A few held-out examples give a noisy figure, and a low one, since a part of them is missing from
each fit. How few corpus labels self-training changed is a second, independent sign.
"""

import numpy as np
import torch
from scipy.special import expit, logit

from masm_ray.classifier.calibration import Calibrator, fit_inverse_temperature, top_class
from masm_ray.classifier.match import Match, judged
from masm_ray.classifier.cross_validation import HeldOut
from masm_ray.classifier.novelty import class_anchors
from masm_ray.classifier.quality import wilson_interval
from masm_ray.config import FitConfig
from masm_ray.episodes.task import Task
from masm_ray.methods.base import Scorer
from masm_ray.methods.parts.spread import spread_of
from masm_ray.text.terms import Array

_DEVIATIONS = 2.6  # a 99% interval


def calibrate_teacher(
    scorer: Scorer, match: Match | None, task: Task, corpus_scores: Array, held_out: HeldOut, config: FitConfig
) -> tuple[Calibrator, float]:
    right, tested = int(held_out.is_right.sum()), len(held_out)
    if len(corpus_scores) >= config.min_corpus_records:
        typical, signs = corpus_scores, forecast_signs(scorer, task, corpus_scores, held_out)
        accuracy = forecast_accuracy(signs, right, tested, config)
    else:
        typical, accuracy = np.concatenate([corpus_scores, held_out.scores]), _share(right, tested)
        typical = typical if len(typical) else scorer.score(task.names).numpy()
    prior = config.prior_inverse_temperature / float(spread_of(torch.from_numpy(typical)))
    noise = config.label_noise_share * _share(tested - right, tested)
    factor = fit_inverse_temperature(held_out.scores, held_out.targets, prior, noise)
    # No answer may be very sure where the examples are hard, or few.
    ceiling = 1 - (0.1 * (tested - right) + 0.5) / (tested + 2)
    margins = judged(match, top_class(typical))[0].margin
    return Calibrator.fit(margins, task.classes, factor, accuracy, ceiling, config.confidence_slope), accuracy


def forecast_signs(scorer: Scorer, task: Task, corpus_scores: Array, held_out: HeldOut) -> Array:
    """The inputs of the regression that benchmarks/forecast.py fits.

    They are a constant, the log odds that a held-out example is right, the log odds that a corpus
    record keeps the class of its nearest prototype, and the inverse of the examples a class.
    """
    nearest = (scorer.embed(task.unlabelled) @ class_anchors(scorer, task).T).argmax(1).numpy()
    stability = np.mean(nearest == corpus_scores.argmax(1))
    shares = np.clip([_share(held_out.is_right.sum(), len(held_out)), stability], 0.02, 0.98)
    return np.array([1, *logit(shares), 1 / max(float(task.weights.sum()) / task.classes, 1)])


def forecast_accuracy(signs: Array, right: int, tested: int, config: FitConfig) -> float:
    """The corpus cannot show that the labels are senseless, so the examples set the bounds."""
    low, high = wilson_interval(right, tested, _DEVIATIONS)
    forecast = expit(signs @ config.forecast_coefficients)
    return float(np.clip(forecast, low - config.forecast_slack, high + config.forecast_slack))


def _share(count: int, total: int) -> float:
    """By Laplace's rule, which has an answer for no trials too."""
    return (count + 1) / (total + 2)
