"""From the student's or the teacher's evidence to the columns that a clerk reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from masm_ray.classifier.evidence import Evidence
from masm_ray.classifier.hierarchy import Hierarchy, is_unlike, restricted
from masm_ray.classifier.multi_label import label_columns
from masm_ray.config import FitConfig
from masm_ray.errors import MasmError
from masm_ray.text.terms import Array

MAX_TOP_K = 20
STATUSES = ("ok", "review", "unknown", "rejected")
_STATUSES = pa.array(STATUSES)
_LABEL_COLUMN = re.compile(r"label(_\d+)?")

Answers = dict[str, pa.Array]


class Detail(NamedTuple):
    """What to add to each answer: the runners-up to `top_k` classes in all, and the reasons."""

    top_k: int = 1
    reasons: bool = False

    def check(self) -> None:
        if not 1 <= self.top_k <= MAX_TOP_K:
            raise MasmError(f"top_k must be from 1 to {MAX_TOP_K}, not {self.top_k}.")


@dataclass(frozen=True)
class Decider:
    """Chooses each record's labels and its status."""

    classes: pa.Array
    hierarchy: Hierarchy | None
    config: FitConfig

    def answers(self, evidence: Evidence, top_k: int, parents: pa.Array | None) -> Answers:
        """`parents` are those that the records are known to have in the hierarchy."""
        config, rejected = self.config, evidence.rejected
        confidence, novelty = evidence.rated(config)
        is_unknown = novelty >= config.unknown_from_novelty
        # The best of flat classes needs no probabilities, which are slow to make.
        is_plain = not (self.hierarchy or evidence.label_calibrator)
        shares = (
            evidence.scores if is_plain and top_k == 1 else evidence.shares(confidence, is_unknown)
        )
        ranking, allowed = evidence.scores if is_plain else shares, None
        review = novelty >= config.review_from_novelty
        if self.hierarchy and parents is not None:
            allowed, has_no_class = self.hierarchy.allowed(parents)
            review, is_unknown = review | is_unlike(shares, allowed), is_unknown | has_no_class
            shares = restricted(shares, allowed)
            ranking = np.where(allowed, shares, -np.inf)

        best, more = evidence.top.best, Answers()
        if evidence.label_calibrator:
            more, has_close_call = label_columns(shares, self.classes, rejected, config)
            best, review = shares.argmax(1), review | has_close_call
        if self.hierarchy:
            best, of_parent = _in_hierarchy(self.hierarchy, evidence, shares, allowed, is_unknown)
            more |= self.hierarchy.parent_columns(best, of_parent, rejected)
        confidence = confidence if is_plain else _at(shares, best)

        review |= confidence < config.review_below_confidence
        answers = {
            "label": self.classes.take(pa.array(best, mask=rejected)),
            "confidence": pa.array(confidence, mask=rejected),
            "status": _STATUSES.take(np.where(rejected, 3, np.where(is_unknown, 2, review))),
            "novelty": pa.array(novelty, pa.float32(), mask=rejected),
            "answered_by": pa.array([evidence.answered_by, None]).take(rejected.view(np.int8)),
        } | more
        for rank, other, is_missing in _runners_up(ranking, best, top_k):
            mask = rejected | is_missing
            answers[f"label_{rank}"] = self.classes.take(pa.array(other, mask=mask))
            answers[f"confidence_{rank}"] = pa.array(_at(shares, other), mask=mask)
        return answers


def _in_hierarchy(
    hierarchy: Hierarchy, evidence: Evidence, shares: Array, allowed: Array | None, unknown: Array
) -> tuple[Array, Array]:
    """Each record's class, and the confidence in its parent."""
    calibrator = evidence.parent_calibrator
    assert calibrator
    if evidence.label_calibrator:
        pooled, best = shares, shares.argmax(1)
    else:
        pooled = calibrator.probabilities(evidence.scores)
        pooled = pooled if allowed is None else restricted(pooled, allowed)
        best = hierarchy.best_classes(pooled)
    confidence = calibrator.confidence(hierarchy.parent_sums(pooled, best))
    # Doubt about what the text is does not touch a parent that was given.
    is_given = False if allowed is None else ~allowed.all(1)
    confidence = np.where(is_given, confidence, confidence * evidence.trust(confidence, unknown))
    return best, np.maximum(confidence, _at(shares, best))


def with_integer_labels(answers: pa.Table) -> pa.Table:
    examples = pa.list_(pa.struct({"label": pa.int64(), "text": pa.string()}))
    types = dict.fromkeys(filter(_LABEL_COLUMN.fullmatch, answers.column_names), pa.int64())
    types |= {"labels": pa.list_(pa.int64()), "nearest_examples": examples}
    return answers.cast(pa.schema((f.name, types.get(f.name, f.type)) for f in answers.schema))


def _runners_up(ranking: Array, best: Array, top_k: int) -> Iterator[tuple[int, Array, Array]]:
    """Each further rank, its classes, and where no class is left for it."""
    rest = ranking.copy() if top_k > 1 else ranking
    for rank in range(2, min(top_k, ranking.shape[1]) + 1):
        rest[np.arange(len(best)), best] = -np.inf
        best = rest.argmax(1)
        yield rank, best, np.isneginf(_at(rest, best))


def _at(matrix: Array, columns: Array) -> Array:
    return matrix[np.arange(len(columns)), columns]
