"""Prometheus metrics for the whole application, whichever replica a scrape reaches."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

Event = tuple[str, float, tuple[str, ...]]

_SECONDS_BETWEEN_REPORTS = 1.0
_SECONDS_UNTIL_GONE = 5.0
_LATENCIES = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_SIZES = tuple(4**power for power in range(8))


class Totals:
    """A deployment of one replica, which adds up what the others report."""

    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()
        common: dict[str, Any] = {"namespace": "masm", "registry": registry}
        self._counters = {
            "records": Counter("records", "Records answered.", ["answered_by"], **common),
            "storage_failures": Counter("storage_failures", "Failed group commits.", **common),
            "fits": Counter("fits", "Classifiers fitted from examples.", **common),
        }
        self._histograms = {
            name: Histogram(name, meaning, buckets=buckets, **common)
            for name, meaning, buckets in (
                ("latency_seconds", "From a request's route to its stored answer.", _LATENCIES),
                ("batch_records", "Records in a batch of the student.", _SIZES),
                ("encoder_batch_records", "Records in a batch of the encoder.", _SIZES),
                ("commit_records", "Records in a group commit.", _SIZES),
            )
        }
        self._heard: dict[str, float] = {}
        Gauge("replicas", "Replicas running.", **common).set_function(self._replicas)
        Gauge("teacher_share", "Of all records so far.", **common).set_function(self._teacher_share)

    async def add(self, replica: str, events: list[Event]) -> None:
        self._heard[replica] = time.monotonic()
        for name, value, labels in events:
            if name in self._histograms:
                self._histograms[name].observe(value)
            else:
                counter = self._counters[name]
                (counter.labels(*labels) if labels else counter).inc(value)

    async def render(self) -> bytes:
        return generate_latest(self._registry)

    def _replicas(self) -> int:
        since = time.monotonic() - _SECONDS_UNTIL_GONE
        self._heard = {replica: at for replica, at in self._heard.items() if at > since}
        return len(self._heard)

    def _teacher_share(self) -> float:
        (family,) = self._counters["records"].collect()
        counts = {s.labels["answered_by"]: s.value for s in family.samples if "total" in s.name}
        return counts.get("teacher", 0) / max(sum(counts.values()), 1)


class Meter:
    """One replica's events, reported every second."""

    def __init__(self, totals: Any, replica: str) -> None:
        self._totals, self._replica = totals, replica
        self._events: list[Event] = []
        self._reporting = asyncio.create_task(self._keep_reporting())

    def note(self, name: str, value: float = 1, *labels: str) -> None:
        self._events.append((name, value, labels))

    async def render(self) -> bytes:
        await self._report()
        page: bytes = await self._totals.render.remote()
        return page

    async def _report(self) -> None:
        events, self._events = self._events, []
        await self._totals.add.remote(self._replica, events)

    async def _keep_reporting(self) -> None:
        while True:
            # Losing some counts is better than holding them while the totals are away.
            with suppress(Exception):
                await asyncio.wait_for(self._report(), _SECONDS_UNTIL_GONE)
            await asyncio.sleep(_SECONDS_BETWEEN_REPORTS)
