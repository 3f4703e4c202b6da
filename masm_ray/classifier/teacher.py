"""The teacher: the accurate, slow half of a classifier. It is a model adapted to the classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from masm_ray.classifier.answers import Evidence
from masm_ray.classifier.calibration import Calibrator, top_class
from masm_ray.classifier.novelty import NoveltyDetector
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

    def encode(self, texts: pa.LargeStringArray) -> Iterator[Encoded]:
        encoder, starts = self.model.encoder, range(0, len(texts), RECORDS_AT_ONCE)
        batches = (texts[start : start + RECORDS_AT_ONCE] for start in starts)
        return encoder.overlapping(lambda b: Encoded(b, encoder.embed(b.to_pylist())), batches)

    def score(self, records: Encoded) -> Array:
        return self.scorer.score_in_batches(self.model.with_words(records)).numpy()

    def evidence(self, records: Encoded) -> Evidence:
        scores, none = self.score(records), np.zeros(len(records), bool)
        novelty = self.novelty.score(self.scorer, records)
        return Evidence("teacher", self.calibrator, scores, top_class(scores), *novelty, none)

    def to_arrays(self) -> Arrays:
        stages = to_arrays(self.calibrator, "calibrator") | to_arrays(self.novelty, "novelty")
        return self.scorer.to_arrays() | stages

    @classmethod
    def from_arrays(cls, model: Model, arrays: Arrays) -> Self:
        calibrator = from_arrays(Calibrator, arrays, "calibrator")
        novelty = from_arrays(NoveltyDetector, arrays, "novelty")
        return cls(model, model.method.load_scorer(arrays), calibrator, novelty)
