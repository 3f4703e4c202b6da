"""What `masm report` and the page show."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from masm_ray.results.rules import Threshold
from masm_ray.translation import translated

FORMAT_VERSION = 1

type GroupKind = Literal["value", "month", "month_classified"]


@dataclass(frozen=True)
class Progress:
    """Of the sample's `size` rows, people have `decided` some, and the figures are from `used`."""

    size: int
    decided: int
    used: int
    drawn_at: str


@dataclass(frozen=True)
class Accuracy:
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Filing:
    """The records from this `confidence` up can be filed unseen, and are this `share` of all."""

    confidence: float
    records: int
    share: float


@dataclass(frozen=True)
class ClassCount:
    """`raw` counts the labels as they stand. A `label` of None is none of the classes."""

    label: str | None
    raw: int
    estimate: int | None = None
    low: int | None = None
    high: int | None = None


@dataclass(frozen=True)
class GroupCounts:
    """A `name` of None is for the records that have no value."""

    name: str | None
    records: int
    classes: list[ClassCount]


@dataclass(frozen=True)
class Note:
    code: str
    message: str


@dataclass(frozen=True)
class AuditReport:
    """`records` leaves out the `rejected`. Without an `accuracy`, the counts are not `corrected`.

    `threshold` is for the `precision` that was asked for. If there is none, a sample of about
    `size_needed` might give one. `following` is the threshold that the status `ok` follows now.
    """

    classifier_version: str
    records: int
    rejected: int
    multi_label: bool
    corrected: bool
    sample: Progress | None
    accuracy: Accuracy | None
    precision: float
    threshold: Filing | None
    size_needed: int | None
    following: Threshold | None
    classes: list[ClassCount]
    by: str | None
    grouped_by: GroupKind | None
    groups: list[GroupCounts]
    notes: list[Note] = field(default_factory=list)

    def threshold_to_follow(self) -> Threshold | None:
        """For `DecisionLog.follow`."""
        if not self.threshold:
            return None
        return Threshold(self.classifier_version, self.threshold.confidence, self.precision)

    def as_json(self, language: str = "en") -> dict[str, Any]:
        notes = [{"code": n.code, "message": translated(n.message, language)} for n in self.notes]
        following = self.following and self.following._asdict()
        own = asdict(self) | {"following": following, "notes": notes}
        return {"format_version": FORMAT_VERSION} | own
