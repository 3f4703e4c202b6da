"""From logits and signs of novelty to the columns that a clerk reads."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from masm_ray.classifier.calibration import Curve, beliefs, sigmoid
from masm_ray.classifier.student import Choices
from masm_ray.errors import MasmError
from masm_ray.text.terms import Array

REVIEW_BELOW_CONFIDENCE = 0.7
REVIEW_FROM_NOVELTY, UNKNOWN_FROM_NOVELTY = 0.4, 0.5
_MOST_CONFIDENCE_IF_UNKNOWN = 0.5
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
    evidence: Evidence, classes: pa.Array, curve: Curve, answerer: str, top_k: int
) -> dict[str, pa.Array]:
    logits, (best, lead), newness, strangeness, rejected = evidence
    novelty = sigmoid(np.maximum(newness, strangeness))
    above_chance = sigmoid(-3 * strangeness) * (curve.confidence(lead) - curve.floor)
    confidence = (curve.floor + above_chance).astype(np.float32, copy=False)
    unknown = novelty >= UNKNOWN_FROM_NOVELTY
    np.minimum(confidence, _MOST_CONFIDENCE_IF_UNKNOWN, out=confidence, where=unknown)
    doubtful = (confidence < REVIEW_BELOW_CONFIDENCE) | (novelty >= REVIEW_FROM_NOVELTY)
    status = np.where(rejected, 3, np.where(unknown, 2, doubtful))
    columns = {
        "label": classes.take(pa.array(best, mask=rejected)),
        "confidence": pa.array(confidence, mask=rejected),
        "status": _STATUSES.take(status),
        "novelty": pa.array(novelty, pa.float32(), mask=rejected),
        "answered_by": pa.array([answerer, None]).take(rejected.view(np.int8)),
    }
    if top_k > 1:
        chances, rest, rows = beliefs(logits, best, confidence), logits.copy(), np.arange(len(best))
        for rank in range(2, min(top_k, len(classes)) + 1):
            rest[rows, best] = -np.inf
            best = rest.argmax(1)
            columns[f"label_{rank}"] = classes.take(pa.array(best, mask=rejected))
            columns[f"confidence_{rank}"] = pa.array(chances[rows, best], mask=rejected)
    return columns
