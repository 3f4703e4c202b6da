"""The classify step, in two halves that can run on different machines."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.classifier import Classifier
from masm_ray.classifier.answers import Detail
from masm_ray.effort import Effort
from masm_ray.results.hashing import parent_hashes, text_hashes
from masm_ray.results.schema import UNKNOWN_PARENT, with_column

NO_WORDS = "the text has no words"
_TEXT, _PARENT = "deferred_text", "deferred_parent"


@dataclass(frozen=True)
class Answerer:
    classifier: Classifier
    effort: Effort
    detail: Detail

    @property
    def teacher_share(self) -> float:
        """The share of records that the teacher is expected to answer."""
        if self.effort is Effort.BALANCED:
            return self.classifier.deferral.expected_share
        return float(self.effort is Effort.THOROUGH)

    def answer(self, records: pa.Table) -> pa.Table:
        return self.ask_teacher(self.ask_student(records))

    def ask_student(self, records: pa.Table) -> pa.Table:
        """Swap `text` and `problem` for the student's answers, a `reason` and a `text_hash`.

        A `parent` restricts the answers, and is swapped for a `parent_hash`. Only the records that
        the student defers keep their text and parent, for `ask_teacher`.
        """
        texts = records["text"]
        parents = records["parent"].combine_chunks() if "parent" in records.column_names else None
        answers, deferred = self.classifier.student_answers(
            texts, self.effort, self.detail, parents
        )
        rejected = pc.equal(answers["status"], "rejected")
        reason = pc.coalesce(records["problem"], pc.if_else(rejected, NO_WORDS, None))
        results = records.drop_columns(["text", "problem"])
        results = results.append_column(_TEXT, _only(texts, deferred))
        if parents is not None:
            unknown = pa.array(self.classifier.unknown_parents(parents))
            reason = pc.coalesce(reason, pc.if_else(unknown, UNKNOWN_PARENT, None))
            results = results.drop_columns("parent")
            results = results.append_column(_PARENT, _only(records["parent"], deferred))
            results = results.append_column("parent_hash", parent_hashes(records["parent"]))
        results = results.append_column("reason", reason)
        for name in answers.column_names:
            results = results.append_column(name, answers[name])
        return results.append_column("text_hash", text_hashes(texts))

    def ask_teacher(self, results: pa.Table) -> pa.Table:
        """Replace the student's answers where it deferred."""
        own = [name for name in (_TEXT, _PARENT) if name in results.column_names]
        deferred = results[_TEXT].is_valid().to_numpy()
        left, results = results.select(own).filter(deferred), results.drop_columns(own)
        if not len(left):
            return results
        parents = left[_PARENT] if _PARENT in own else None
        second = self.classifier.answer(left[_TEXT], Effort.THOROUGH, self.detail, parents)
        rows = np.where(deferred, len(results) + deferred.cumsum() - 1, np.arange(len(results)))
        both = pa.concat_tables([results.select(second.column_names), second]).take(rows)
        for name in both.column_names:
            results = with_column(results, name, both[name])
        return results


def _only(column: pa.ChunkedArray, rows: np.ndarray) -> pa.ChunkedArray:
    """With nulls in the other rows. `if_else` would first make room for all of the text."""
    if not rows.any():
        return pa.chunked_array([pa.nulls(len(rows), column.type)])
    return column.filter(rows).take(pa.array(rows.cumsum() - 1, mask=~rows))
