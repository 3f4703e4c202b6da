"""How much of an audit's sample people have decided, and which part of it can be trusted."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

import numpy as np

from masm_ray.results.audits.census import Row
from masm_ray.results.audits.report import Progress
from masm_ray.results.audits.shares import share_of
from masm_ray.results.rules import Audit

_MOST_SKIPPED = 0.1
_SHORTEST_START = 20


@dataclass(frozen=True)
class Sample:
    """An audit's rows that are still among the results, in the order in which they were drawn."""

    audit: Audit
    rows: list[Row]

    @classmethod
    def of(cls, audit: Audit, rows: Sequence[Row]) -> Sample:
        rows_of = defaultdict[str, list[Row]](list)
        for row in rows:
            rows_of[row.record] += [row] * row.is_auditable
        # Which of a record's rows were drawn is not stored, so they are drawn again.
        rng, times = Random(0), Counter([*audit.records, *audit.repeats])
        drawn = (rng.sample(rows_of[r], min(times[r], len(rows_of[r]))) for r in audit.records)
        return cls(audit, [row for own in drawn for row in own])

    @cached_property
    def decided(self) -> list[Row]:
        return [row for row in self.rows if row.true]

    @cached_property
    def start(self) -> list[Row]:
        """The rows that people have worked through: the longest start with few of them skipped."""
        is_skipped = np.array([not row.true for row in self.rows], bool)
        has_few = is_skipped.cumsum() <= _MOST_SKIPPED * np.arange(1, len(self.rows) + 1)
        return self.rows[: np.flatnonzero(has_few & ~is_skipped).max(initial=-1) + 1]

    @property
    def progress(self) -> Progress:
        return Progress(len(self.rows), len(self.decided), len(self.usable), self.audit.drawn_at)

    @property
    def is_well_begun(self) -> bool:
        return 2 * len(self.decided) >= len(self.rows) > 0

    @cached_property
    def usable(self) -> list[Row]:
        """The decided rows to estimate from.

        A few that are scattered through the sample were probably decided in a review, because they
        were doubtful, and would make the classifier look worse than it is.
        """
        if self.is_well_begun:
            return self.decided
        return [row for row in self.start if row.true] * (len(self.start) >= _SHORTEST_START)

    def newer_rows(self, population: int) -> int:
        """At least how many of today's rows have come since the draw. Some may have been pruned."""
        drawn = len(self.audit.records) + len(self.audit.repeats)
        kept = self.audit.population * float(share_of(len(self.rows), drawn).high)
        return max(population - round(kept), 0)


def sample_to_use(samples: Sequence[Sample]) -> Sample:
    """The newest, but one that is only begun does not displace one that says more."""
    newest_first = samples[::-1]
    fullest = max(newest_first, key=lambda sample: len(sample.usable))
    return next((sample for sample in newest_first if sample.is_well_begun), fullest)
