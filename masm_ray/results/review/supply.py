"""Keeping a lineup and its texts ready, so that nobody waits for a scan of the results.

Scans and reads run in background threads. The texts are held in memory, and never stored.
"""

from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from threading import Lock
from typing import NamedTuple

import pyarrow.compute as pc

from masm_ray.results.folder import ResultFolder
from masm_ray.results.format_1 import add_text_hashes
from masm_ray.results.history import History
from masm_ray.results.lookup import among
from masm_ray.results.review.cards import Input, inputs_of
from masm_ray.results.review.lineup import Lineup, Row, audited, decided_by_people
from masm_ray.results.snapshot import OvertakenError
from masm_ray.storage import Location

type MakeLineup = Callable[[History, Collection[str]], Lineup]


class _Basis(NamedTuple):
    """What a lineup was made from. After any of these changes, it cannot be used."""

    generation: int
    last_change: int
    audits: int


class _Scan(NamedTuple):
    lineup: Lineup
    basis: _Basis
    head: int


class Supply:
    """`make_lineup` is given the history, and the records that are known to have lost their text.

    `on_progress` is called, in a background thread, whenever there is more to be had.
    """

    def __init__(
        self, results: Location, make_lineup: MakeLineup, on_progress: Callable[[], None]
    ) -> None:
        self._results, self._make_lineup, self._on_progress = results, make_lineup, on_progress
        self._threads, self._lock = ThreadPoolExecutor(2, "review"), Lock()
        self._jobs: dict[str, Future[None]] = {}
        self._scan: _Scan | None = None
        self._without_text = frozenset[str]()
        self.inputs: dict[str, Input] = {}

    def waiting(self, history: History) -> tuple[Lineup | None, bool]:
        """The lineup less what is done, if there is one yet, and whether more is being prepared."""
        rules = history.rules
        generation = ResultFolder(self._results).generation()
        basis = _Basis(generation, rules.last_change, len(rules.audits))
        with self._lock:
            self._collect()
            scan = self._scan
            if scan is None or scan.basis != basis:
                self._start("scan", lambda: self._rescan(history, basis))
                return None, True
            everyone, beyond = scan.lineup.rows, scan.lineup.beyond
            done = decided_by_people(history, list(everyone)) | self._without_text
            rows = {record: row for record, row in everyone.items() if record not in done}
            runs_low = beyond and 2 * len(rows) < len(everyone)
            if runs_low or _has_missed_events(scan, history):
                self._start("scan", lambda: self._rescan(history, basis))
            if unread := [record for record in rows if record not in self.inputs]:
                self._start("read", lambda: self._read(unread))
            return Lineup(rows, beyond), bool(self._jobs)

    def ready(self, record: str) -> tuple[Row, Input] | None:
        """The record's row and input, if they are here and no later run can have removed it."""
        scan, found = self._scan, self.inputs.get(record)
        if not (scan and found and record in scan.lineup.rows):
            return None
        is_current = scan.basis.generation == ResultFolder(self._results).generation()
        return (scan.lineup.rows[record], found) if is_current else None

    def _collect(self) -> None:
        """A job's failure is raised once. The next call then starts the job again."""
        for name in [name for name, job in self._jobs.items() if job.done()]:
            with suppress(OvertakenError):
                self._jobs.pop(name).result()

    def _start(self, name: str, work: Callable[[], None]) -> None:
        if name not in self._jobs:
            self._jobs[name] = self._threads.submit(work)
            self._jobs[name].add_done_callback(lambda _: self._on_progress())

    def _rescan(self, history: History, basis: _Basis) -> None:
        add_text_hashes(self._results)
        # A newer run may have found the texts again, in a file that was moved.
        same_run = self._scan and self._scan.basis.generation == basis.generation
        lineup = self._make_lineup(history, self._without_text if same_run else ())
        with self._lock:
            self._without_text = self._without_text if same_run else frozenset()
            self.inputs = {r: each for r, each in self.inputs.items() if r in lineup.rows}
            self._scan = _Scan(lineup, basis, history.head)

    def _read(self, records: list[str]) -> None:
        for found in inputs_of(self._results, records):
            with self._lock:
                self.inputs = self.inputs | {r: each for r, each in found.items() if each.text}
                self._without_text |= {r for r, each in found.items() if not each.text}
            self._on_progress()


def _has_missed_events(scan: _Scan, history: History) -> bool:
    """Whether a record outside the lineup has been decided since, or its decision withdrawn."""
    if scan.lineup.is_fixed or history.head <= scan.head:
        return False
    later = history.events.filter(pc.field("entry") > scan.head)
    return bool(len(later.filter(~among([*scan.lineup.rows, *audited(history)]))))
