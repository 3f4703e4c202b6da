"""The student: the fast half of a classifier. It is a linear model over TF-IDF."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.classifier.boilerplate import NewEdges, RepeatedPassages
from masm_ray.classifier.calibration import Calibrator
from masm_ray.classifier.evidence import Evidence, Threshold
from masm_ray.classifier.match import Match, matched_top
from masm_ray.classifier.multi_label import LabelCalibrator
from masm_ray.classifier.parent_calibration import ParentCalibrator
from masm_ray.records.limits import MAX_TEXT_CHARACTERS
from masm_ray.text.lexicon import Lexicon
from masm_ray.text.terms import Array, raw_bytes

_MIN_TRIMMED_MATCH = 0.5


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
    match: Match | None = None
    new_edges: NewEdges | None = None
    repeated_passages: RepeatedPassages | None = None
    label_calibrator: LabelCalibrator | None = None
    parent_calibrator: ParentCalibrator | None = None

    def __post_init__(self) -> None:
        # The heads lie side by side in memory, so that one pass over a text serves both.
        self._heads = np.hstack([self.class_weights, self.novelty_weights])
        self.class_weights, self.novelty_weights = np.hsplit(self._heads, [len(self.class_bias)])

    def evidence(self, texts: pa.LargeStringArray) -> tuple[Evidence, Array]:
        """Also each text's vocabulary coverage. A text with no word, or too long, is rejected."""
        too_long, texts = _too_long(texts), self._without_passages(texts)
        outputs, coverage = self._outputs(texts)
        rows, trimmed = self._trimmed(texts, coverage)
        outputs[rows], coverage[rows] = self._outputs(trimmed)
        rejected, coverage = np.isnan(coverage) | too_long, np.nan_to_num(coverage)
        scores = outputs[:, : len(self.class_bias)]
        top = matched_top(self.match, scores, coverage)
        signs = (outputs[:, -1], self.min_coverage.shortfall(coverage), rejected)
        others = (self.label_calibrator, self.parent_calibrator)
        return Evidence("student", self.calibrator, scores, top, *signs, *others), coverage

    def without_boilerplate(self, texts: pa.LargeStringArray) -> pa.LargeStringArray:
        """The texts as `evidence` reads them."""
        texts = self._without_passages(texts)
        rows, trimmed = self._trimmed(texts, self._outputs(texts)[1])
        return pc.replace_with_mask(texts, np.isin(np.arange(len(texts)), rows), trimmed)

    def _outputs(self, texts: pa.LargeStringArray) -> tuple[Array, Array]:
        outputs, coverage = self.lexicon.project(texts, self._heads)
        outputs += np.concatenate([self.class_bias, self.novelty_bias])
        return outputs, coverage

    def _trimmed(
        self, texts: pa.LargeStringArray, coverage: Array
    ) -> tuple[Array, pa.LargeStringArray]:
        """The rows that have a new header or footer, and their texts without it.

        If what is left matches no class, as a greeting would not, the edge was the record itself.
        """
        if not self.new_edges:
            return np.arange(0), texts[:0]
        rows, trimmed = self.new_edges.trim(texts, coverage, self.lexicon)
        outputs, coverage = self._outputs(trimmed)
        enough = matched_top(self.match, outputs[:, :-1], coverage).match >= _MIN_TRIMMED_MATCH
        return rows[enough], trimmed.filter(enough)

    def _without_passages(self, texts: pa.LargeStringArray) -> pa.LargeStringArray:
        return self.repeated_passages.cut_from(texts) if self.repeated_passages else texts


def _too_long(texts: pa.LargeStringArray) -> Array | bool:
    # Bytes are free to count, and never fewer than characters.
    if np.diff(raw_bytes(texts)[1]).max(initial=0) <= MAX_TEXT_CHARACTERS:
        return False
    return np.asarray(pc.utf8_length(texts)) > MAX_TEXT_CHARACTERS
