"""One pass over all the results, which keeps only counts and the rows that people have seen."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.results.audits.drawing import learned_keys
from masm_ray.results.audits.groups import Grouping
from masm_ray.results.audits.threshold import NEVER_FILED, confidence_histogram
from masm_ray.results.hashing import is_among
from masm_ray.results.history import is_by_model
from masm_ray.results.identity import KEY_COLUMNS, keys_of, record_keys, record_names
from masm_ray.results.snapshot import ResultsSnapshot

MOST_GROUPS = 1_000
_COLUMNS = (*KEY_COLUMNS, "label", "labels", "status", "confidence", "classifier_version")

type Group = str | None
type Labels = frozenset[str | None]  # None stands for none of the classes


class Row(NamedTuple):
    """A row that is decided or in a sample. `true` is a person's decision, and `now` its label."""

    record: str
    group: Group
    predicted: Labels
    now: Labels
    true: Labels | None
    confidence: float
    is_current: bool  # it was answered by the present classifier
    is_auditable: bool


class Census:
    """`records` and `predicted` count the rows that a sample stands for, by group.

    Those are all but the rejected and those that the classifier may have learned. `histogram` has
    the confidences of those that the present classifier answered.
    """

    def __init__(self, snapshot: ResultsSnapshot, grouping: Grouping) -> None:
        self._history, self._version = snapshot.history, snapshot.manifest.classifier_version
        self._learned = learned_keys(snapshot)
        audits, decided = self._history.rules.audits, self._history.current["record"].to_pylist()
        self._seen = keys_of(decided + [record for audit in audits for record in audit.records])
        self.records, self.predicted = Counter[Group](), Counter[tuple[Group, str | None]]()
        self.histogram = confidence_histogram(np.zeros(0))
        self.rows: list[Row] = []
        self.classified = 0
        for answers in filter(len, grouping.answers(_COLUMNS)):
            self._add(answers.combine_chunks())
            if len(self.records) > MOST_GROUPS:
                raise MasmError(
                    f"The column has over {MOST_GROUPS:,} values, too many to count by."
                )

    def _add(self, answers: pa.Table) -> None:
        keys, status = record_keys(answers), answers["status"]
        is_classified = pc.not_equal(status, "rejected").to_numpy()
        is_auditable = is_classified & ~is_among(keys, self._learned)
        is_current = pc.equal(answers["classifier_version"], self._version).to_numpy()
        may_be_filed = pc.and_(pc.not_equal(status, "unknown"), answers["label"].is_valid())
        confidences = np.where(may_be_filed.to_numpy(), answers["confidence"], NEVER_FILED)
        self.classified += int(is_classified.sum())
        self.histogram += confidence_histogram(confidences[is_auditable & is_current])
        self._count(answers.select(["group", "label", "labels"]).filter(is_auditable))

        seen = np.flatnonzero(is_among(keys, self._seen))
        decisions = self._history.current.take(self._history.places(keys[seen]))
        answers = answers.take(seen)
        columns = (
            *(record_names(answers), answers["group"], answers["label"], answers["labels"]),
            *(decisions["labels"], is_by_model(decisions["decided_by"])),
            *(pa.array(own[seen]) for own in (confidences, is_current, is_auditable)),
        )
        for record, group, label, labels, decided, by_model, *facts in zip(
            *(column.to_pylist() for column in columns), strict=True
        ):
            predicted = _labels(*labels or [label])
            now = predicted if decided is None else _labels(*decided)
            true = now if by_model is False else None
            self.rows.append(Row(record, group, predicted, now, true, *facts))

    def _count(self, answers: pa.Table) -> None:
        has_list = pc.greater(pc.list_value_length(answers["labels"]), 0).fill_null(False)
        single, several = answers.filter(pc.invert(has_list)), answers.filter(has_list)
        owners = several["group"].take(pc.list_parent_indices(several["labels"]))
        flat = pa.table({"group": owners, "label": pc.list_flatten(several["labels"])})
        labels = pa.concat_tables([single.select(flat.column_names), flat])
        for own in labels.group_by(["group", "label"]).aggregate([([], "count_all")]).to_pylist():
            self.predicted[own["group"], own["label"]] += own["count_all"]
        for own in answers["group"].value_counts().to_pylist():
            self.records[own["values"]] += own["counts"]


@lru_cache(4096)
def _labels(*names: str | None) -> Labels:
    """Rows share their sets, which are larger than the rest of a row."""
    return frozenset(names) or frozenset([None])
