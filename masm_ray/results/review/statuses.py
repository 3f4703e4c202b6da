"""Counting results by status, again and again while people decide."""

from collections import Counter
from typing import NamedTuple

import pyarrow.compute as pc

from masm_ray.results.lookup import parts_with
from masm_ray.results.snapshot import ResultsSnapshot

_COLUMNS = ["status", "reason"]

type _Counts = Counter[tuple[str, str | None]]


class _Counted(NamedTuple):
    """Each part's counts at the log's entry number `head`."""

    head: int
    parts: dict[str, _Counts]


class StatusCounter:
    """Keep one for each results folder. It reads a part again only if a decision may be in it."""

    def __init__(self) -> None:
        self._last = _Counted(0, {})

    def count(self, snapshot: ResultsSnapshot) -> tuple[Counter[str], Counter[str]]:
        """The rows of each status, and the rejected ones by their reason."""
        parts, known = snapshot.manifest.parts, self._still_true(snapshot)
        unread = [part for part in parts if part.name not in known]
        tables = snapshot.read(snapshot.select(_COLUMNS, None), parts=unread)
        for part, rows in zip(unread, tables, strict=True):
            groups = rows.group_by(_COLUMNS).aggregate([([], "count_all")]).to_pylist()
            known[part.name] = Counter({(g["status"], g["reason"]): g["count_all"] for g in groups})
        self._last = _Counted(snapshot.history.head, known)

        statuses, reasons = Counter[str](), Counter[str]()
        for counts in known.values():
            for (status, reason), rows in counts.items():
                statuses[status] += rows
                if status == "rejected" and reason:
                    reasons[reason] += rows
        return statuses, reasons

    def _still_true(self, snapshot: ResultsSnapshot) -> dict[str, _Counts]:
        (head, known), history, manifest = self._last, snapshot.history, snapshot.manifest
        if not history.rules.last_change <= head <= history.head:
            return {}
        kept = [part for part in manifest.parts if part.name in known]
        records = history.events.filter(pc.field("entry") > head)["record"].to_pylist()
        changed = {part.name for part in parts_with(snapshot.folder, manifest, records, kept)}
        return {part.name: known[part.name] for part in kept if part.name not in changed}
