"""The teacher: the accurate, slow half of a classifier. It is a model adapted to the classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from masm_ray.classifier.answers import Evidence
from masm_ray.classifier.calibration import Calibrator, top_class
from masm_ray.classifier.match import Match, judged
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
    match: Match | None

    def encode(self, texts: pa.LargeStringArray) -> Iterator[Encoded]:
        encoder, starts = self.model.encoder, range(0, len(texts), RECORDS_AT_ONCE)
        batches = (texts[start : start + RECORDS_AT_ONCE] for start in starts)
        return encoder.overlapping(lambda b: Encoded(b, encoder.embed(b.to_pylist())), batches)

    def score(self, records: Encoded) -> Array:
        return self.scorer.score_in_batches(self.model.with_words(records)).numpy()

    def evidence(self, records: Encoded) -> Evidence:
        scores, none = self.score(records), np.zeros(len(records), bool)
        top, weak = judged(self.match, top_class(scores))
        novel_class, out_of_domain = self.novelty_of(records)
        signs = (np.maximum(novel_class, weak), out_of_domain, none)
        return Evidence("teacher", self.calibrator, scores, top, *signs)

    def novelty_of(self, records: Encoded) -> tuple[Array, Array]:
        """Both scores are high for a text in a language that the encoder cannot read."""
        scores = self.novelty.score(self.scorer, records)
        if self.novelty.unreadable_score is not None:
            unreadable = self.model.encoder.cannot_read(records.texts.to_pylist())
            for score in scores:
                np.maximum(score, self.novelty.unreadable_score, out=score, where=unreadable)
        return scores

    def probabilities(self, scores: Array) -> tuple[Array, Array]:
        """The confidence for each row of scores, and the probability of each class."""
        top, _ = judged(self.match, top_class(scores))
        confidence = self.calibrator.confidence(top.margin)
        return confidence, self.calibrator.probabilities(scores, top.best, confidence)

    def to_arrays(self) -> Arrays:
        stages = to_arrays(self.calibrator, "calibrator") | to_arrays(self.novelty, "novelty")
        return self.scorer.to_arrays() | stages | to_arrays(self.match, "match")

    @classmethod
    def from_arrays(cls, model: Model, arrays: Arrays) -> Self:
        calibrator = from_arrays(Calibrator, arrays, "calibrator")
        novelty = from_arrays(NoveltyDetector, arrays, "novelty")
        match = from_arrays(Match | None, arrays, "match")
        return cls(model, model.method.load_scorer(arrays), calibrator, novelty, match)
