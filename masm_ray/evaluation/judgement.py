"""Whether a new classifier may replace the live one, and the reason in words."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from masm_ray.errors import MasmError
from masm_ray.evaluation.comparison import Comparison

# Odds of four to one that it is worse hold a classifier back: a needless question costs little.
_TWO_SIDED_DOUBT = 0.6
# In trials on four corpora, refits that lost accuracy changed over a tenth of the sure answers.
# Few that gained did, but with no label to go by, a user's new examples get more room.
_MOST_OVERTURNED, _MOST_OVERTURNED_UNJUDGED = 0.1, 0.25


class WorseClassifierError(MasmError):
    exit_status = 7

    @classmethod
    def about(cls, judgement: Judgement) -> Self:
        reasons = " ".join(judgement.sentences())
        return cls(f"{reasons} Nothing was changed: give --accept-worse to use it all the same.")


@dataclass(frozen=True)
class Judgement:
    """`comparison` is on an audit's random sample, or else on held-out decisions.

    People review the records that the live classifier doubts, on which almost any other does
    better. So decisions can show that a classifier is worse, but never that it is better. Nor
    do they show harm to the other records. So where there is no audit to go by, `overturned` is the
    share of the live classifier's `ok` answers on the corpus that the new one changes.
    """

    comparison: Comparison
    on_audit: bool
    loses_student: bool = False
    overturned: float = 0.0

    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        if self.comparison.interval(_TWO_SIDED_DOUBT)[1] < 0:
            return "worse"
        return "better" if self.on_audit and self.comparison.interval()[0] > 0 else "unclear"

    @property
    def is_worse(self) -> bool:
        """Whether it must not go live unless the user asks."""
        return self.verdict == "worse" or self.loses_student or self._overturns_too_many

    def sentences(self) -> list[str]:
        found = [self._figures()] if self.comparison.records else []
        found.append(self._conclusion())
        if self._overturns_too_many:
            found.append(
                f"The new classifier changes {self.overturned:.0%} of the answers that the one in "
                "use is sure of, which is usually a sign of harm."
            )
        if self.loses_student:
            found.append(
                "The new classifier had too few records to make a fast model from, so it is far "
                "slower than the one in use."
            )
        return found

    def as_json(self) -> dict[str, Any]:
        basis = "audit" if self.on_audit else "decisions" if self.comparison.records else None
        return {
            "verdict": self.verdict,
            "is_worse": self.is_worse,
            "judged_on": basis,
            "loses_student": self.loses_student,
            "overturned": self.overturned,
            **self.comparison.as_json(),
        }

    @property
    def _overturns_too_many(self) -> bool:
        """A large and certain gain on the doubted records earns a classifier as much trust."""
        if not self.comparison.records:
            return self.overturned > _MOST_OVERTURNED_UNJUDGED
        return self.overturned > max(_MOST_OVERTURNED, self.comparison.interval()[0])

    def _figures(self) -> str:
        records, (before, after) = self.comparison.records, self.comparison.accuracies
        low, high = (100 * end for end in self.comparison.interval())
        if self.on_audit:
            return (
                f"On {records:,} audited records, accuracy goes from {before:.1%} to {after:.1%} "
                f"(95% interval of the change: {low:+.1f} to {high:+.1f} points)."
            )
        return (
            f"On {records:,} held-out decisions, accuracy goes from {before:.1%} to {after:.1%} "
            f"(95% interval of the change: {low:+.1f} to {high:+.1f} points)."
        )

    def _conclusion(self) -> str:
        if self.verdict == "better":
            return "The new classifier is better."
        if self.verdict == "worse":
            return "The new classifier is probably worse."
        if self.on_audit:
            return "There is too little evidence to tell which classifier is better."
        if self.comparison.difference > 0:
            return (
                "Reviewed records are those that the old classifier doubted, so they flatter any "
                "new one. Only an audit of a random sample can show that it is better."
            )
        return (
            "There is too little evidence to tell which classifier is better. An audit of a "
            "random sample would give some."
        )
