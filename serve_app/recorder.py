"""Storing the answers of concurrent requests as one file."""

from typing import Any

from ray import serve

from masm_ray.results.journal import Journal
from serve_app.answering import MAX_BATCH, Row
from serve_app.errors import StoreDown, in_store
from serve_app.metrics import Meter


class Recorder:
    def __init__(self, journal: Journal, meter: Meter) -> None:
        self._journal, self._meter = journal, meter

    async def store(self, rows: list[Row]) -> None:
        """Return only once the rows are durable."""
        if rows and not await self._commit(rows):
            raise StoreDown

    @serve.batch(max_batch_size=2 * MAX_BATCH, batch_wait_timeout_s=0.01)  # type: ignore[untyped-decorator]
    async def _commit(self, requests: list[list[Row]]) -> list[Any]:
        rows = [row for request in requests for row in request]
        try:
            await in_store(lambda: self._journal.append(rows))
        except StoreDown:
            self._meter.note("storage_failures")
            return [False] * len(requests)
        self._meter.note("commit_records", len(rows))
        return [True] * len(requests)
