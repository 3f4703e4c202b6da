"""Teaching the student the teacher's logits, and deciding when it should ask for help."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from masm_ray.classifier.calibration import best_scale, softmax
from masm_ray.classifier.student import Student, choose, sureness
from masm_ray.text.lexicon import Lexicon
from masm_ray.text.terms import Array

_MOST_TERMS, _MOST_WEIGHTS = 150_000, 30_000_000
_PENALTY = 0.3
_SOLVER_STEPS, _SOLVER_TOLERANCE = 50, 3e-3
_FOLDS, _ENOUGH_HELD_OUT = 8, 1500
# With fewer corpus texts the student cannot be tested, so `balanced` never relies on it.
_FEWEST_TO_TRUST = 100
# The teacher is thousands of times slower. It gets more than the least share only while the
# student is expected to lose over 1.5 points, and each record sent wins back its price.
_LEAST_SHARE, _TOLERATED_LOSS = 0.003, 0.015


def distil(
    texts: pa.LargeStringArray, logits: Array, newness: Array, unlabelled: int
) -> tuple[Student, float]:
    """The student, and the share of records it is expected to pass to the teacher.

    The first `unlabelled` texts are the corpus sample, in random order.
    """
    size = min(_MOST_TERMS, _MOST_WEIGHTS // logits.shape[1])
    min_texts = 2 if unlabelled >= 1000 else 1
    targets = np.column_stack([logits - logits.mean(1, keepdims=True), newness])

    def learn(rows: Array) -> Student:
        lexicon = Lexicon.fit(texts.take(rows), size, min_texts)
        return Student(lexicon, *_ridge(lexicon.vectors(texts.take(rows)), targets[rows]))

    everything = np.arange(len(texts))
    student = learn(everything)
    if unlabelled < _FEWEST_TO_TRUST:
        # Too little is known of the wording to ask more than that some of it is familiar.
        return replace(student, least_familiar=0.03, familiar_spread=0.03), 1.0

    tested = min(unlabelled, _ENOUGH_HELD_OUT)
    folds = np.array_split(everything[:tested], max(1, _FOLDS * tested // unlabelled))
    answers = [learn(np.delete(everything, fold)).read(texts.take(fold)) for fold in folds]
    held_out, _, familiar = (np.nan_to_num(np.concatenate(p)) for p in zip(*answers, strict=True))
    beliefs = softmax(logits[:tested])
    scale = np.float32(best_scale(held_out, beliefs, 1.0))
    choices = choose(held_out * scale)
    regrets = beliefs.max(1) - beliefs[np.arange(tested), choices.best]
    price = teacher_price(texts[:tested].nbytes / tested)
    doubt, share = doubt_threshold(sureness(choices.lead, familiar), regrets, price)
    scales = np.append(np.full(logits.shape[1], scale), np.float32(1))
    weights, bias = student.weights * scales, student.bias * scales
    return Student(student.lexicon, weights, bias, doubt, *_strange_below(familiar)), share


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


def _ridge(rows: csr_array, targets: Array) -> tuple[Array, Array]:
    """Weights and an unpenalised bias, by conjugate gradients on the dual, all classes at once."""
    columns = rows.T.tocsr()
    residual = targets - targets.mean(0)
    dual, direction = np.zeros_like(residual), residual.copy()
    error = initial = np.square(residual).sum(0) + 1e-12
    for _ in range(_SOLVER_STEPS):
        image = rows @ (columns @ direction)
        image += _PENALTY * direction - image.mean(0)
        step = error / ((direction * image).sum(0) + 1e-12)
        dual += step * direction
        residual -= step * image
        error, previous = np.square(residual).sum(0) + 1e-12, error
        if (error <= _SOLVER_TOLERANCE**2 * initial).all():
            break
        direction = residual + error / previous * direction
    weights = np.ascontiguousarray(columns @ dual)
    return weights, (targets - rows @ weights).mean(0)
