"""The teacher: the accurate, slow half of a classifier. It is a model adapted to the classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self, get_type_hints

import numpy as np
import pyarrow as pa

from masm_ray.classifier.calibration import Calibrator
from masm_ray.classifier.evidence import Evidence
from masm_ray.classifier.match import Match, matched_top
from masm_ray.classifier.multi_label import LabelCalibrator
from masm_ray.classifier.novelty import NoveltyDetector
from masm_ray.classifier.parent_calibration import ParentCalibrator
from masm_ray.episodes.task import Encoded
from masm_ray.methods.base import RECORDS_AT_ONCE, Scorer
from masm_ray.model import Model
from masm_ray.storage.arrays import Arrays, from_arrays, to_arrays
from masm_ray.text.terms import Array


@dataclass(frozen=True)
class Teacher:
    model: Model
    scorer: Scorer
    calibrator: Calibrator
    novelty: NoveltyDetector
    match: Match | None
    label_calibrator: LabelCalibrator | None = None
    parent_calibrator: ParentCalibrator | None = None

    def encode(self, texts: pa.LargeStringArray) -> Iterator[Encoded]:
        encoder, starts = self.model.encoder, range(0, len(texts), RECORDS_AT_ONCE)
        batches = (texts[start : start + RECORDS_AT_ONCE] for start in starts)
        return encoder.overlapping(lambda b: Encoded(b, encoder.embed(b.to_pylist())), batches)

    def score(self, records: Encoded) -> Array:
        return self.scorer.score_in_batches(self.model.with_words(records)).numpy()

    def evidence(self, records: Encoded, scores: Array | None = None) -> Evidence:
        """`scores` stand in for the teacher's own, for records that it was fitted to."""
        scores = self.score(records) if scores is None else scores
        novelty = self.novelty.score(self.scorer, records, self.model.encoder)
        top, none = matched_top(self.match, scores, novelty.closeness), np.zeros(len(records), bool)
        signs = (novelty.novel_class, novelty.out_of_domain, none)
        others = (self.label_calibrator, self.parent_calibrator)
        return Evidence("teacher", self.calibrator, scores, top, *signs, *others)

    def to_arrays(self) -> Arrays:
        arrays = self.scorer.to_arrays()
        for name in _stages():
            arrays |= to_arrays(getattr(self, name), name)
        return arrays

    @classmethod
    def from_arrays(cls, model: Model, arrays: Arrays) -> Self:
        stages = {name: from_arrays(kind, arrays, name) for name, kind in _stages().items()}
        return cls(model, model.method.load_scorer(arrays), **stages)


def _stages() -> dict[str, Any]:
    """The fields that are stored under their own names, with their types."""
    return {k: v for k, v in get_type_hints(Teacher).items() if k not in ("model", "scorer")}
