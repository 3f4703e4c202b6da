"""The student: the fast half of a classifier. It is a linear model over TF-IDF."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.classifier.answers import Evidence, Threshold
from masm_ray.classifier.calibration import Calibrator, top_class
from masm_ray.records.limits import MAX_TEXT_CHARACTERS
from masm_ray.text.lexicon import Lexicon
from masm_ray.text.terms import Array, raw_bytes


@dataclass
class Student:
    """One head imitates the teacher's class scores, and another its novel-class score."""

    lexicon: Lexicon
    class_weights: Array  # (terms, classes)
    class_bias: Array
    novelty_weights: Array  # (terms, 1)
    novelty_bias: Array
    calibrator: Calibrator
    min_coverage: Threshold  # a text with a lower share of known terms is out of the domain

    def __post_init__(self) -> None:
        # The heads lie side by side in memory, so that one pass over a text serves both.
        self._heads = np.hstack([self.class_weights, self.novelty_weights])
        self.class_weights, self.novelty_weights = np.hsplit(self._heads, [len(self.class_bias)])

    def evidence(self, texts: pa.LargeStringArray) -> tuple[Evidence, Array]:
        """Also each text's vocabulary coverage. A text with no word, or too long, is rejected."""
        outputs, coverage = self.lexicon.project(texts, self._heads)
        outputs += np.concatenate([self.class_bias, self.novelty_bias])
        scores, novel_class = outputs[:, : len(self.class_bias)], outputs[:, -1]
        rejected, coverage = np.isnan(coverage) | _too_long(texts), np.nan_to_num(coverage)
        signs = (novel_class, self.min_coverage.shortfall(coverage), rejected)
        return Evidence("student", self.calibrator, scores, top_class(scores), *signs), coverage


def _too_long(texts: pa.LargeStringArray) -> Array | bool:
    # Bytes are free to count, and never fewer than characters.
    if np.diff(raw_bytes(texts)[1]).max(initial=0) <= MAX_TEXT_CHARACTERS:
        return False
    return np.asarray(pc.utf8_length(texts)) > MAX_TEXT_CHARACTERS
