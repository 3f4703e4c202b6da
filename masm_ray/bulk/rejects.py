"""Records that could not be classified: where they are and why, but never their text."""

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.bulk.summary import Summary
from masm_ray.errors import MasmError

USUAL_MOST_REJECTED = 0.25
_FEW = 10  # by default so few never fail a run, however small it is


class TooManyRejectsError(MasmError):
    exit_status = 3


def rejects_of(results: pa.Table) -> pa.Table:
    columns = results.select(["source_file", "source_line", "id", "reason"])
    return columns.filter(pc.equal(results["status"], "rejected"))


def check_rejects(summary: Summary, most: float | None) -> None:
    rejected = summary.statuses["rejected"]
    allowed = max(USUAL_MOST_REJECTED * summary.read, _FEW) if most is None else most * summary.read
    if rejected > allowed:
        raise TooManyRejectsError(
            f"{rejected:,} of {summary.read:,} records were rejected, most often because "
            f"{summary.reasons.most_common(1)[0][0]}, so nothing was published: see "
            f"{summary.rejects}, or raise --max-rejected."
        )
