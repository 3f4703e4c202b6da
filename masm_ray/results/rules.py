"""What people have ruled for a whole folder of results: class names, audits and a threshold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple


class Audit(NamedTuple):
    """A random sample of the results after `generation` commits, in the order that it was drawn.

    `population` counts the rows that were not rejected then. Several rows may be of one record:
    `repeats` names it again for each further one that was drawn.
    """

    records: list[str]
    generation: int
    drawn_at: str
    classifier_version: str = ""
    population: int = 0
    repeats: Sequence[str] = ()


class Threshold(NamedTuple):
    """This classifier's answers are `ok` from `confidence` up, where an audit found `precision`."""

    classifier_version: str
    confidence: float
    precision: float


class RuleChange(NamedTuple):
    """`entry` is its place in the log. The `details` of a `rename` are the old and new names."""

    entry: int
    by: str | None
    at: str
    kind: Literal["rename", "audit", "threshold"]
    details: Any


@dataclass
class Rules:
    """`renamed` gives each former class its name today, or None if it is retired.

    `last_change` is the latest entry of the log that may change any row of the results.
    """

    renamed: dict[str, str | None] = field(default_factory=dict)
    audits: list[Audit] = field(default_factory=list)
    threshold: Threshold | None = None
    last_change: int = 0

    @classmethod
    def after(cls, changes: Iterable[RuleChange]) -> Rules:
        rules = cls()
        for entry, _, _, kind, details in changes:
            if kind == "audit":
                rules.audits.append(Audit(*details))
                continue
            rules.last_change = entry
            if kind == "rename":
                rules.rename(*details)
            else:
                rules.threshold = details and Threshold(*details)
        return rules

    def class_name(self, name: str) -> str | None:
        return self.renamed.get(name, name)

    def class_names(self, names: Iterable[str]) -> list[str]:
        """Each once, though two were merged, and without the retired."""
        return list(dict.fromkeys(filter(None, map(self.class_name, names))))

    def rename(self, old: str, new: str | None) -> None:
        """A former class that is renamed to itself comes back."""
        followers = {name: new for name, today in self.renamed.items() if today == old}
        renamed = self.renamed | followers | {old: new}
        self.renamed = {name: today for name, today in renamed.items() if name != today}
