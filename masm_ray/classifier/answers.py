"""From the student's or the teacher's scores to the columns that a clerk reads."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from masm_ray.classifier.calibration import Calibrator, Top, sigmoid
from masm_ray.config import FitConfig
from masm_ray.errors import MasmError
from masm_ray.text.terms import Array

MAX_TOP_K = 20
_MAX_CONFIDENCE_IF_UNKNOWN = 0.5
# By default a weak match calls for review, and a very weak one is unknown.
_MATCHES, _NOVELTY_AT_MATCHES = (0, 0.4, 1, 1.3), (0.75, 0.5, 0.4, 0)
_STATUSES = pa.array(["ok", "review", "unknown", "rejected"])


class Detail(NamedTuple):
    """What to add to each answer: the runners-up to `top_k` classes in all, and the reasons."""

    top_k: int = 1
    reasons: bool = False

    def check(self) -> None:
        if not 1 <= self.top_k <= MAX_TOP_K:
            raise MasmError(f"top_k must be from 1 to {MAX_TOP_K}, not {self.top_k}.")


@dataclass(frozen=True)
class Threshold:
    """The value below which a record is unusual, and the spread of the usual ones."""

    value: float
    spread: float

    def shortfall(self, values: Array) -> Array:
        return (self.value - values) / self.spread


@dataclass(frozen=True)
class Evidence:
    """What one of the two models makes of some records.

    `novel_class` is high for a kind of dispute that has no class, and `out_of_domain` for a text
    that is no dispute at all. Both are in standard deviations past their threshold.
    """

    answered_by: str
    calibrator: Calibrator
    scores: Array
    top: Top
    novel_class: Array
    out_of_domain: Array
    rejected: Array

    def columns(self, classes: pa.Array, top_k: int, config: FitConfig) -> dict[str, pa.Array]:
        (confidence, novelty), best, rejected = self._rated(config), self.top.best, self.rejected
        unsure = confidence < config.review_below_confidence
        review = unsure | (novelty >= config.review_from_novelty)
        status = np.where(rejected, 3, np.where(novelty >= config.unknown_from_novelty, 2, review))
        columns = {
            "label": classes.take(pa.array(best, mask=rejected)),
            "confidence": pa.array(confidence, mask=rejected),
            "status": _STATUSES.take(status),
            "novelty": pa.array(novelty, pa.float32(), mask=rejected),
            "answered_by": pa.array([self.answered_by, None]).take(rejected.view(np.int8)),
        }
        if top_k > 1:
            shares = self.probabilities(config)
            rest, rows = self.scores.copy(), np.arange(len(best))
            for rank in range(2, min(top_k, len(classes)) + 1):
                rest[rows, best] = -np.inf
                best = rest.argmax(1)
                columns[f"label_{rank}"] = classes.take(pa.array(best, mask=rejected))
                columns[f"confidence_{rank}"] = pa.array(shares[rows, best], mask=rejected)
        return columns

    def probabilities(self, config: FitConfig) -> Array:
        shares = self.calibrator.probabilities(self.scores, self.top.best, self._rated(config)[0])
        shares[self.rejected] = np.nan
        return shares

    def _rated(self, config: FitConfig) -> tuple[Array, Array]:
        """Confidence and novelty. Out of the domain, an answer is no better than a random one."""
        by_match = np.interp(self.top.match, _MATCHES, _NOVELTY_AT_MATCHES).astype(np.float32)
        novelty = np.maximum(sigmoid(np.maximum(self.novel_class, self.out_of_domain)), by_match)
        calibrated, floor = self.calibrator.confidence(self.top), self.calibrator.floor
        confidence = floor + sigmoid(-3 * self.out_of_domain) * (calibrated - floor)
        unknown = novelty >= config.unknown_from_novelty
        np.minimum(confidence, _MAX_CONFIDENCE_IF_UNKNOWN, out=confidence, where=unknown)
        return confidence.astype(np.float32, copy=False), novelty


def with_integer_labels(answers: pa.Table) -> pa.Table:
    examples = pa.list_(pa.struct({"label": pa.int64(), "text": pa.string()}))
    types = {name: pa.int64() for name in answers.column_names if name.startswith("label")}
    types["nearest_examples"] = examples
    return answers.cast(pa.schema((f.name, types.get(f.name, f.type)) for f in answers.schema))
