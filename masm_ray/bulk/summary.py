"""Counting what a run did."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.bulk.repeats import SeenIds
from masm_ray.storage import Location

_IDS_SHOWN = 3


@dataclass
class Summary:
    run: str
    classifier_version: str
    on_ray: bool
    seconds: float = 0.0
    files: int = 0
    unchanged_files: int = 0
    gone: list[str] = field(default_factory=list)
    pruned: bool = False
    resumed: int = 0  # of the records read, those taken over from an unfinished run
    by_teacher: int = 0
    rejects: Location | None = None
    ids: SeenIds = field(default_factory=SeenIds, repr=False)
    repeated_ids: int = 0
    some_repeated_ids: list[str] = field(default_factory=list)
    statuses: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    confidences: list[int] = field(default_factory=lambda: [0] * 10)  # counts, by tenths
    read_by_file: Counter[str] = field(default_factory=Counter)
    rejected_by_file: Counter[str] = field(default_factory=Counter)

    @property
    def read(self) -> int:
        return self.statuses.total()

    def count(self, results: pa.Table) -> None:
        rejected = pc.equal(results["status"], "rejected")
        repeated = self.ids.add(results["id"])
        self.repeated_ids += len(repeated)
        self.some_repeated_ids += repeated[: _IDS_SHOWN - len(self.some_repeated_ids)].to_pylist()
        self.by_teacher += _counts(results["answered_by"]).get("teacher", 0)
        self.statuses.update(_counts(results["status"]))
        tenths = (10 * results["confidence"].drop_null().to_numpy()).astype(int).clip(max=9)
        self.confidences = (np.bincount(tenths, minlength=10) + self.confidences).tolist()
        self.labels.update(_counts(results["label"]))
        self.reasons.update(_counts(results["reason"]))
        self.read_by_file.update(_counts(results["source_file"]))
        self.rejected_by_file.update(_counts(results["source_file"].filter(rejected)))


def _counts(column: pa.ChunkedArray) -> dict[Any, int]:
    return {
        pair["values"]: pair["counts"] for pair in column.drop_null().value_counts().to_pylist()
    }
