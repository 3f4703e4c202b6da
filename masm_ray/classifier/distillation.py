"""Teaching the student the teacher's logits, and deciding when it should ask for help."""

from dataclasses import replace

import numpy as np
import torch

from masm_ray.classifier.answers import REVIEW_BELOW_CONFIDENCE
from masm_ray.classifier.calibration import Curve, beliefs, best_scale
from masm_ray.classifier.descent import imitate
from masm_ray.classifier.student import Student, choose, sureness
from masm_ray.classifier.teacher import Teacher
from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.parts.trust import spread_of
from masm_ray.text.lexicon import Lexicon
from masm_ray.text.terms import Array

_MOST_TERMS, _MOST_WEIGHTS = 150_000, 30_000_000
# The spread of the logits that the student learns, and what a known label adds to its own.
_TARGET_SPREAD, _LABEL_BONUS = 2.0, 6.0
# Where the two disagree, the teacher is right less often than it thinks.
_REAL_REGRET = 0.7
_FOLDS, _ENOUGH_HELD_OUT = 5, 1500
# With fewer corpus texts the student cannot be tested, so `balanced` never relies on it.
_FEWEST_TO_TRUST = 100
_UNTESTED_CEILING = REVIEW_BELOW_CONFIDENCE - 0.01
# The teacher is thousands of times slower. It gets more than the least share only while the
# student is expected to lose over a point, and each record sent wins back its price.
_LEAST_SHARE, _TOLERATED_LOSS = 0.003, 0.01


def distil(teacher: Teacher, task: Task, corpus_logits: Array) -> tuple[Student, float]:
    """The student, and the share of records it is expected to pass to the teacher."""
    unlabelled, labelled = len(task.unlabelled), Encoded.join(task.examples, task.names)
    seen = Encoded.join(task.unlabelled, labelled)
    logits = np.concatenate([corpus_logits, teacher.score(labelled)])
    sharpening = _TARGET_SPREAD / float(spread_of(torch.from_numpy(logits)))
    targets = logits * sharpening
    targets[unlabelled + np.arange(len(task.labels)), task.labels.numpy()] += _LABEL_BONUS
    targets = np.column_stack([targets - targets.mean(1, keepdims=True), teacher.novelty(seen)[0]])
    size = min(_MOST_TERMS, _MOST_WEIGHTS // task.classes)
    min_texts = 2 if unlabelled >= 1000 else 1

    def learn(rows: Array) -> Student:
        texts = seen.texts.take(rows)
        lexicon = Lexicon.fit(texts, size, min_texts)
        return Student(lexicon, *imitate(lexicon.vectors(texts), targets[rows]), teacher.curve)

    everything = np.arange(len(seen))
    student = learn(everything)
    if unlabelled < _FEWEST_TO_TRUST:
        # Too little is known of the wording to ask more than that some of it is familiar.
        curve = teacher.curve._replace(ceiling=min(teacher.curve.ceiling, _UNTESTED_CEILING))
        student = replace(student, curve=curve, least_familiar=0.03, familiar_spread=0.03)
        return _scaled(student, 1 / sharpening), 1.0

    tested = min(unlabelled, _ENOUGH_HELD_OUT)
    folds = np.array_split(everything[:tested], max(1, _FOLDS * tested // unlabelled))
    answers = [learn(np.delete(everything, fold)).read(seen.texts.take(fold)) for fold in folds]
    held_out, _, familiar = (np.nan_to_num(np.concatenate(p)) for p in zip(*answers, strict=True))
    taught = choose(logits[:tested])
    chances = beliefs(logits[:tested], taught.best, teacher.curve.confidence(taught.lead))
    scale = best_scale(held_out, chances, 1 / sharpening)
    choices = choose(held_out * np.float32(scale))
    regrets = chances.max(1) - chances[np.arange(tested), choices.best]
    accuracy = float(np.mean(chances.max(1) - _REAL_REGRET * regrets))
    curve = Curve.fit(choices.lead, accuracy, task.classes, teacher.curve.ceiling)
    price = teacher_price(seen.texts[:tested].nbytes / tested)
    doubt, share = doubt_threshold(sureness(choices.lead, familiar), regrets, price)
    least, spread = _strange_below(familiar)
    student = replace(
        student, curve=curve, doubt=doubt, least_familiar=least, familiar_spread=spread
    )
    return _scaled(student, scale), share


def _scaled(student: Student, scale: float) -> Student:
    scales = np.append(np.full(len(student.bias) - 1, scale), 1).astype(np.float32)
    return replace(student, weights=student.weights * scales, bias=student.bias * scales)


def _strange_below(familiar: Array) -> tuple[float, float]:
    """The share of known terms that hardly any real record falls below, and a unit about it."""
    usual, rare = np.quantile(familiar, [0.5, 0.01]).tolist()
    bar = max(0.85 * rare, 0.25 * usual, 0.03)
    return bar, max((usual - bar) / 5, 0.01)


def teacher_price(record_bytes: float) -> float:
    """The right answers that one record sent to the teacher must win back: more for long ones."""
    return float(np.clip(0.01 * np.sqrt(record_bytes), 0.1, 0.4))


def doubt_threshold(sure: Array, regrets: Array, price: float) -> tuple[float, float]:
    """The sureness up to which records go to the teacher, and their share.

    A regret is the chance of being right that the teacher thinks the student gave away.
    """
    order = np.argsort(sure, kind="stable")
    regained = np.concatenate([[0], np.cumsum(regrets[order])])
    needed = np.argmax(regained[-1] - regained <= _TOLERATED_LOSS * len(sure))
    worthwhile = np.argmax(regained - price * np.arange(len(regained)))
    sent = max(int(min(needed, worthwhile)), int(_LEAST_SHARE * len(sure)))
    return (float(sure[order[sent - 1]]) if sent else 0.0), sent / len(sure)
