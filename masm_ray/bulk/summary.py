"""Counting what a run did."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc


@dataclass
class Summary:
    run: str
    classifier_version: str
    on_ray: bool
    seconds: float = 0.0
    by_teacher: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    read_by_file: Counter[str] = field(default_factory=Counter)
    rejected_by_file: Counter[str] = field(default_factory=Counter)

    @property
    def read(self) -> int:
        return self.statuses.total()

    def count(self, results: pa.Table) -> None:
        rejected = pc.equal(results["status"], "rejected")
        self.by_teacher += _counts(results["answered_by"]).get("teacher", 0)
        self.statuses.update(_counts(results["status"]))
        self.labels.update(_counts(results["label"]))
        self.reasons.update(_counts(results["reason"]))
        self.read_by_file.update(_counts(results["source_file"]))
        self.rejected_by_file.update(_counts(results["source_file"].filter(rejected)))


def _counts(column: pa.ChunkedArray) -> dict[Any, int]:
    return {
        pair["values"]: pair["counts"] for pair in column.drop_null().value_counts().to_pylist()
    }
