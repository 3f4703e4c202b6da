"""Writing the decisions into the parts, for readers that know nothing of the history."""

from dataclasses import replace
from functools import cache, partial

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.results.amending import Amendment, amend
from masm_ray.results.decisions import DecisionLog
from masm_ray.results.folder import ResultFolder
from masm_ray.results.format_1 import add_text_hashes
from masm_ray.results.history import History
from masm_ray.results.lookup import find_records, parts_with
from masm_ray.results.manifest import PartEntry
from masm_ray.results.overlay import overlaid
from masm_ray.storage import Location
from masm_ray.tasks import in_threads

_PARTS_AT_ONCE = 2  # Each takes some hundred megabytes while it is rewritten.


def settle(results: Location) -> None:
    """Bring the parts up to date with the history. Only those that it changes are rewritten."""
    log = DecisionLog(results)

    def new_parts(amendment: Amendment) -> list[PartEntry]:
        history, parts = log.read(), amendment.manifest.parts
        affected = _affected(amendment, history)
        rewritten = in_threads(partial(_settled, amendment, history), affected, _PARTS_AT_ONCE)
        new = dict(zip((part.name for part in affected), rewritten, strict=True))
        return [replace(new.get(part.name, part), settled=history.head) for part in parts]

    if log.read().head:
        add_text_hashes(results)
        amend(ResultFolder(results), new_parts)


def erase_decisions_on_absent_records(results: Location) -> None:
    """For `--prune`. A record whose text was edited is absent too, as it was when decided."""
    log = DecisionLog(results)
    if len(decided := pc.unique(log.read().events["record"])):
        present = find_records(results, decided.to_pylist(), ["record"])["record"]
        log.erase(decided.filter(pc.invert(pc.is_in(decided, present))))


def _affected(amendment: Amendment, history: History) -> list[PartEntry]:
    @cache
    def with_events_after(entry: int) -> set[str]:
        records = history.events.filter(pc.field("entry") > entry)["record"].to_pylist()
        among = [part for part in amendment.manifest.parts if part.settled == entry]
        return {p.name for p in parts_with(amendment.folder, amendment.manifest, records, among)}

    return [
        part
        for part in amendment.manifest.parts
        if not _has_columns(part)
        or not history.rules.last_change <= part.settled <= history.head
        or part.name in with_events_after(part.settled)
    ]


def _settled(amendment: Amendment, history: History, part: PartEntry) -> PartEntry:
    before: pa.Table = amendment.rows_of(part)
    after = overlaid(before, history)
    if _has_columns(part) and after.equals(before):
        return part
    return replace(amendment.stage(after), first_piece=part.first_piece)


def _has_columns(part: PartEntry) -> bool:
    """Every part needs them, because readers such as pandas show only the oldest one's columns."""
    return "decided_by" in part.extra_columns
