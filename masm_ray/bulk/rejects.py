"""Stopping a run that rejects too many records."""

from masm_ray.bulk.summary import Summary
from masm_ray.errors import MasmError

USUAL_MOST_REJECTED = 0.25
_FEW = 10  # by default so few never fail a run, however small it is


class TooManyRejectsError(MasmError):
    exit_status = 3


def check_rejects(summary: Summary, most: float | None) -> None:
    rejected = summary.statuses["rejected"]
    allowed = max(USUAL_MOST_REJECTED * summary.read, _FEW) if most is None else most * summary.read
    if rejected > allowed:
        raise TooManyRejectsError(
            f"{rejected:,} of {summary.read:,} records were rejected, most often because "
            f"{summary.reasons.most_common(1)[0][0]}, so nothing was published: see "
            f"{summary.rejects}, or raise --max-rejected."
        )
