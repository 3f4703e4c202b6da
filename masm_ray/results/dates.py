"""When each row of the results was classified."""

from contextlib import suppress
from datetime import date, datetime

import pyarrow.compute as pc

from masm_ray.results.folder import generation_of
from masm_ray.results.manifest import LostManifestError
from masm_ray.results.snapshot import ResultsSnapshot
from masm_ray.storage import Location
from masm_ray.tasks import REQUESTS_AT_ONCE, in_threads


def run_dates(results: Location) -> dict[str, date]:
    """The day (UTC) on which each run with rows there ended, unless its manifest is lost."""
    snapshot = ResultsSnapshot(results)
    parts = snapshot.manifest.parts
    runs = {entry.run for entry in snapshot.manifest.inputs}
    runs |= {piece.snapshot.run for part in parts for piece in part.pieces}

    def day_of(run: str) -> date | None:
        with suppress(LostManifestError):
            manifest = snapshot.folder.manifest_of(generation_of(run))
            return datetime.fromisoformat(manifest.finished_at).date()
        return None

    days = zip(runs, in_threads(day_of, list(runs), REQUESTS_AT_ONCE), strict=True)
    return {run: day for run, day in days if day}


def classified_between(results: Location, first: date, last: date) -> pc.Expression:
    runs = [run for run, day in run_dates(results).items() if first <= day <= last]
    return pc.field("run").isin(runs) if runs else pc.scalar(False)
