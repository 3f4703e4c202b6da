"""Distillation: fitting the student to the teacher's scores, and testing it on the corpus."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from masm_ray.classifier.boilerplate import NewEdges
from masm_ray.classifier.calibration import Calibrator, fit_inverse_temperature
from masm_ray.classifier.deferral import StudentTest
from masm_ray.classifier.descent import fit_linear
from masm_ray.classifier.evidence import Threshold
from masm_ray.classifier.hierarchy import Hierarchy
from masm_ray.classifier.match import Match, matched_top
from masm_ray.classifier.multi_label import chosen_labels, expected_f1, label_margin
from masm_ray.classifier.parent_calibration import ParentCalibrator
from masm_ray.classifier.student import Student
from masm_ray.classifier.teacher import Teacher
from masm_ray.config import FitConfig
from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.parts.spread import spread_of
from masm_ray.text.lexicon import Lexicon
from masm_ray.text.stretches import known_pairs
from masm_ray.text.terms import Array
from masm_ray.text.tokens import Tokens

_MAX_WEIGHTS = 30_000_000
_MIN_COVERAGE = 0.03


class _CrossPredicted(NamedTuple):
    scores: Array
    coverage: Array
    known_pairs: float


def distil(
    teacher: Teacher,
    task: Task,
    corpus_scores: Array,
    testable: Array,
    unseen_scores: Array,
    hierarchy: Hierarchy | None,
    config: FitConfig,
) -> tuple[Student, StudentTest | None]:
    """The student, and its test on the corpus's `testable` rows. With too few there is no test.

    `unseen_scores` are what the teacher would give those rows if none of them had a label.
    """
    labelled = Encoded.join(task.examples, task.names)
    seen = Encoded.join(task.unlabelled, labelled)
    scores = np.concatenate([corpus_scores, teacher.score(labelled)])
    factor = config.target_spread / float(spread_of(torch.from_numpy(scores)))
    logits, bonus = factor * scores, config.label_bonus * task.memberships.clamp(max=1).numpy()
    logits[len(task.unlabelled) :][: len(bonus)] += bonus
    logits -= logits.mean(1, keepdims=True)

    lexicon = _lexicon(seen.texts, task, config)
    rows, taught = lexicon.vectors(seen.texts), teacher.evidence(seen, scores)
    novelty = taught.novel_class[:, None]
    heads = (*fit_linear(rows, logits, config), *fit_linear(rows, novelty, config))

    prior, ceiling = teacher.calibrator.inverse_temperature / factor, teacher.calibrator.ceiling
    labels, parents = teacher.label_calibrator, teacher.parent_calibrator
    if len(testable) < config.min_corpus_records:
        # No answer of an untested student may be `ok`, and it asks only that some word is known.
        ceiling = max(min(ceiling, config.review_below_confidence - 0.01), 1 / task.classes)
        calibrator = replace(teacher.calibrator, inverse_temperature=prior, ceiling=ceiling)
        labels = labels and labels.for_student(factor, logits[:0], logits[:0], ceiling)
        parents = parents and ParentCalibrator(
            parents.inverse_temperature / factor, ceiling=ceiling
        )
        student = Student(lexicon, *heads, calibrator, Threshold(_MIN_COVERAGE, _MIN_COVERAGE))
        return replace(student, label_calibrator=labels, parent_calibrator=parents), None

    # The corpus has no labels, so the teacher's probabilities stand in for them.
    tested = testable[: config.held_out_records]
    held_out, coverage, pairs = _cross_predict(seen.texts, logits, tested, task, config)
    match = Match.fit(held_out, coverage, config)
    top = matched_top(match, held_out, coverage)
    wanted = teacher.evidence(seen.take(torch.from_numpy(tested)), unseen_scores[: len(tested)])
    confidence = teacher.calibrator.confidence(wanted.top)
    targets = teacher.calibrator.probabilities(wanted.scores, wanted.top.best, confidence)
    regret = confidence - targets[range(len(tested)), top.best]
    calibrator = Calibrator.fit(
        top,
        accuracy=float(np.mean(confidence - config.regret_discount * regret)),
        classes=task.classes,
        inverse_temperature=fit_inverse_temperature(held_out, targets, prior),
        ceiling=ceiling,
        slope=config.confidence_slope,
        typical_margin=float(top.margin.mean()),
    )
    least, edges = _coverage_threshold(coverage), NewEdges.fit(coverage, pairs, config)
    margin = top.margin
    if labels:
        targets = labels.probabilities(wanted.scores)
        labels = labels.for_student(factor, held_out, targets, ceiling)
        own = labels.probabilities(held_out)
        at_best, got = (expected_f1(chosen_labels(p, config), targets) for p in (targets, own))
        margin, regret = label_margin(own, config), (at_best - got).clip(min=0)
    elif parents and hierarchy:
        parents = parents.for_student(factor, held_out, wanted.scores, hierarchy)
    student = Student(lexicon, *heads, calibrator, least, match, edges, None, labels, parents)
    record_bytes = seen.texts.take(tested).nbytes / len(tested)
    return student, StudentTest(margin, coverage, regret, record_bytes)


def _lexicon(texts: pa.LargeStringArray, task: Task, config: FitConfig) -> Lexicon:
    size = min(config.student_terms, _MAX_WEIGHTS // task.classes)
    return Lexicon.fit(texts, size, min_texts=2 if len(task.unlabelled) >= 1000 else 1)


def _cross_predict(
    texts: pa.LargeStringArray, logits: Array, tested: Array, task: Task, config: FitConfig
) -> _CrossPredicted:
    """The `tested` records, each as read by a student that never saw it."""
    folds = max(1, round(config.folds * len(tested) / len(task.unlabelled)))
    scores, coverage, pairs = [], [], []
    for fold in np.array_split(tested, folds):
        hidden = texts.take(fold)
        shown = np.flatnonzero(pc.invert(pc.is_in(texts, hidden)))  # nor a labelled copy of it
        lexicon = _lexicon(texts.take(shown), task, config)
        weights, bias = fit_linear(lexicon.vectors(texts.take(shown)), logits[shown], config)
        outputs, known = lexicon.project(hidden, weights)
        scores.append(outputs + bias)
        coverage.append(np.nan_to_num(known))
        pairs.append(known_pairs(Tokens.of(hidden), lexicon))
    return _CrossPredicted(np.concatenate(scores), np.concatenate(coverage), float(np.mean(pairs)))


def _coverage_threshold(coverage: Array) -> Threshold:
    """The vocabulary coverage that hardly any real record falls below."""
    usual, rare = np.quantile(coverage, [0.5, 0.01]).tolist()
    value = max(0.85 * rare, 0.25 * usual, _MIN_COVERAGE)
    return Threshold(value, max((usual - value) / 5, 0.01))
