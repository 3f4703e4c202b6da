"""From logits and signs of novelty to the columns that a clerk reads."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from masm_ray.classifier.student import Choices
from masm_ray.errors import MasmError
from masm_ray.text.terms import Array

REVIEW_BELOW_CONFIDENCE = 0.7
REVIEW_FROM_NOVELTY, UNKNOWN_FROM_NOVELTY = 0.4, 0.5
MAX_TOP_K = 20
_STATUSES = pa.array(["ok", "review", "unknown", "rejected"])


class Detail(NamedTuple):
    """What to add to each answer: the runners-up to `top_k` classes in all, and the reasons."""

    top_k: int = 1
    reasons: bool = False

    def check(self) -> None:
        if not 1 <= self.top_k <= MAX_TOP_K:
            raise MasmError(f"top_k must be from 1 to {MAX_TOP_K}, not {self.top_k}.")


class Evidence(NamedTuple):
    """`newness` is for a kind of dispute with no class, `strangeness` for what is no dispute.

    Both are in standard deviations past the point where a record counts as unknown.
    """

    logits: Array
    choices: Choices
    newness: Array
    strangeness: Array
    rejected: Array


def answer_columns(
    evidence: Evidence, classes: pa.Array, noise: float, answerer: str, top_k: int
) -> dict[str, pa.Array]:
    logits, (best, peak, _), newness, strangeness, rejected = evidence
    novelty = _sigmoid(np.maximum(newness, strangeness))
    trust = (1 - noise) * _sigmoid(-3 * strangeness)

    def confidence_of(probability: Array) -> Array:
        mixed: Array = trust * probability + (1 - trust) / len(classes)
        return mixed.astype(np.float32)

    confidence = confidence_of(peak)
    doubtful = (confidence < REVIEW_BELOW_CONFIDENCE) | (novelty >= REVIEW_FROM_NOVELTY)
    status = np.where(rejected, 3, np.where(novelty >= UNKNOWN_FROM_NOVELTY, 2, doubtful))
    columns = {
        "label": classes.take(pa.array(best, mask=rejected)),
        "confidence": pa.array(confidence, mask=rejected),
        "status": _STATUSES.take(status),
        "novelty": pa.array(novelty, pa.float32(), mask=rejected),
        "answered_by": pa.array([answerer, None]).take(rejected.view(np.int8)),
    }
    if top_k > 1:
        rest, rows = logits.copy(), np.arange(len(best))
        highest = logits[rows, best]
        for rank in range(2, min(top_k, len(classes)) + 1):
            rest[rows, best] = -np.inf
            best = rest.argmax(1)
            runner_up = confidence_of(peak * np.exp(logits[rows, best] - highest))
            columns[f"label_{rank}"] = classes.take(pa.array(best, mask=rejected))
            columns[f"confidence_{rank}"] = pa.array(runner_up, mask=rejected)
    return columns


def _sigmoid(values: Array) -> Array:
    squashed: Array = 0.5 + 0.5 * np.tanh(values / 2)
    return squashed
