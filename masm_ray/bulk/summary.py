"""Counting what a run did."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.bulk.changes import Changes
from masm_ray.errors import MasmError
from masm_ray.results.manifest import Manifest
from masm_ray.results.schema import UNKNOWN_PARENT
from masm_ray.storage import Location
from masm_ray.text.class_names import at_level

_DEFAULT_MOST_REJECTED = 0.25
_FEW_REJECTS = 10  # by default so few never fail a run, however small it is


class TooManyRejectsError(MasmError):
    exit_status = 3


@dataclass(kw_only=True)
class Counts:
    """Counts of rows of results. `reasons` are those for rejecting a record.

    From a multi-label classifier, a record counts in `labels` once for each label that it has.
    """

    by_teacher: int = 0
    unknown_parents: int = 0  # records that are `unknown` because of the parent that they came with
    statuses: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    confidences: list[int] = field(default_factory=lambda: [0] * 10)  # counts, by tenths
    read_by_file: Counter[str] = field(default_factory=Counter)
    rejected_by_file: Counter[str] = field(default_factory=Counter)

    @staticmethod
    def of(results: pa.Table, multi_label: bool) -> Counts:
        rejected, reasons = pc.equal(results["status"], "rejected"), _counts(results["reason"])
        tenths = (10 * results["confidence"].drop_null().to_numpy()).astype(int).clip(max=9)
        return Counts(
            by_teacher=_counts(results["answered_by"])["teacher"],
            unknown_parents=reasons.pop(UNKNOWN_PARENT, 0),
            statuses=_counts(results["status"]),
            labels=_counts(pc.list_flatten(results["labels"]) if multi_label else results["label"]),
            reasons=reasons,
            confidences=np.bincount(tenths, minlength=10).tolist(),
            read_by_file=_counts(results["source_file"]),
            rejected_by_file=_counts(results["source_file"].filter(rejected)),
        )

    @property
    def read(self) -> int:
        return self.statuses.total()

    def add(self, other: Counts, times: int = 1) -> None:
        self.by_teacher += times * other.by_teacher
        self.unknown_parents += times * other.unknown_parents
        self.confidences = (times * np.array(other.confidences) + self.confidences).tolist()
        for name in "statuses", "labels", "reasons", "read_by_file", "rejected_by_file":
            own = getattr(self, name)
            for key, count in getattr(other, name).items():
                own[key] += times * count
                if not own[key]:
                    del own[key]


@dataclass
class Summary(Counts):
    """What a run did. `files` is how many it had to classify."""

    run: str
    classifier_version: str
    on_ray: bool
    multi_label: bool = False
    max_rejected: float | None = None  # the share of rejects above which the run fails
    seconds: float = 0.0
    files: int = 0
    unchanged_files: int = 0
    moved_files: int = 0
    copies: list[str] = field(default_factory=list)  # files that repeat another, and count once
    unreadable: dict[str, str] = field(default_factory=dict)  # the reason for each file
    resumed: int = 0  # of the records read, those taken over from an unfinished run
    superseded: int = 0  # earlier rows whose id now has another text
    kept_answers: int = 0  # of the records read, those that keep an earlier classifier's answer
    replaced_classifier: str | None = None  # the version that answered until this run
    repeated_ids: int = 0
    some_repeated_ids: list[str] = field(default_factory=list)
    rejects: Location | None = None
    parent_levels: int = 0  # how many levels of a hierarchy have parents in them
    # These describe the whole of a folder's results, as the run leaves them.
    total_records: int = 0
    total_rejected: int = 0
    total_files: int = 0
    gone_files: set[str] = field(default_factory=set)  # inputs that are no longer there
    gone_by_file: Counter[str] = field(default_factory=Counter)
    pruned_by_file: Counter[str] = field(default_factory=Counter)
    by_other_classifiers: Counter[str] = field(default_factory=Counter)
    kept_classifiers: list[str] = field(default_factory=list)  # those that --from-now replaced
    rebuilt_manifest: bool = False
    repaired_parts: list[str] = field(default_factory=list)
    lost_parts: list[str] = field(default_factory=list)
    newly_lost_parts: list[str] = field(default_factory=list)

    @property
    def labels_by_level(self) -> list[Counter[str]]:
        """`labels` rolled up to each level of parents, from the top."""
        return [rolled_up(self.labels, level) for level in range(1, self.parent_levels + 1)]

    def check_some_were_read(self) -> None:
        if self.unreadable and not self.read:
            raise MasmError(next(iter(self.unreadable.values())))

    def check_rejects(self) -> None:
        rejected, most = self.statuses["rejected"], self.max_rejected
        default = max(_DEFAULT_MOST_REJECTED * self.read, _FEW_REJECTS)
        if rejected > (default if most is None else most * self.read):
            raise TooManyRejectsError(
                f"{rejected:,} of {self.read:,} records were rejected, most often because "
                f"{self.reasons.most_common(1)[0][0]}, so no results were saved: see "
                f"{self.rejects}, or raise --max-rejected."
            )

    def describe_folder(self, manifest: Manifest, changes: Changes) -> None:
        self.total_records = sum(part.rows for part in manifest.parts)
        self.total_rejected = sum(each.rejected for part in manifest.parts for each in part.pieces)
        self.total_files = len({path for part in manifest.parts for path in part.sources})
        self.gone_files = set(changes.missing)
        for entry in manifest.inputs:
            if gone := entry.gone + entry.current * (entry.path in changes.missing):
                self.gone_by_file[entry.path] = gone
        self.by_other_classifiers = Counter(manifest.rows_by_classifier)
        del self.by_other_classifiers[manifest.classifier_version]
        self.kept_classifiers = manifest.kept_classifiers
        self.lost_parts = [part.name for part in manifest.lost_parts]
        self.rebuilt_manifest = changes.state.rebuilt
        for part in changes.state.lost:
            is_repaired = part.sources and part.name not in self.lost_parts
            (self.repaired_parts if is_repaired else self.newly_lost_parts).append(part.name)


class IncompleteResultsError(MasmError):
    """The run saved its results, but some are lacking. `summary` says which."""

    def __init__(self, message: str, summary: Summary, exit_status: int) -> None:
        super().__init__(message)
        self.summary, self.exit_status = summary, exit_status

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.summary, self.exit_status)

    @classmethod
    def about(cls, summary: Summary) -> Self | None:
        if lost := summary.newly_lost_parts:
            return cls(
                "Some result files are missing or damaged, and the inputs may not hold all "
                f"their records: restore {', '.join(lost)} from a backup and run again.",
                summary,
                exit_status=6,
            )
        if unreadable := summary.unreadable:
            return cls(
                f"{len(unreadable):,} of the files could not be read, and the rest were "
                f"classified: {next(iter(unreadable.values()))}",
                summary,
                exit_status=5,
            )
        return None


def rolled_up(counts: Mapping[str, int], level: int) -> Counter[str]:
    """Each class's count under its ancestor at this level, or under itself if it is not as deep."""
    totals = Counter[str]()
    for name, count in counts.items():
        totals[at_level(name, level)] += count
    return totals


def _counts(column: pa.ChunkedArray) -> Counter[str]:
    pairs = column.drop_null().value_counts().to_pylist()
    return Counter({pair["values"]: pair["counts"] for pair in pairs})
