"""Handing records to clerks one at a time: the most doubtful ones, or an audit's sample."""

import time
from collections.abc import Collection, Iterator
from enum import StrEnum
from functools import lru_cache
from threading import Condition
from typing import NamedTuple

from masm_ray.errors import MasmError
from masm_ray.results.classes import ClassNames, classes_today, classifiers_classes
from masm_ray.results.decisions import Decision, DecisionLog
from masm_ray.results.folder import ResultFolder
from masm_ray.results.history import History
from masm_ray.results.review.cards import Card, Input, inputs_of
from masm_ray.results.review.claims import Claim, Claims
from masm_ray.results.review.lineup import Lineup, audited, decided_by_people
from masm_ray.results.review.statuses import StatusCounter
from masm_ray.results.review.supply import Supply
from masm_ray.storage import Location

LINEUP_SIZE = 2_000
_PATIENCE_SECONDS = 2.0


class Line(StrEnum):
    DOUBTFUL = "doubtful"
    AUDIT = "audit"


class Turn(NamedTuple):
    """`left` counts what is undecided. If it is `preparing`, there may be a card in a moment."""

    card: Card | None
    left: int
    preparing: bool = False


class UnknownRecordError(MasmError):
    pass


class ReviewQueue:
    """Keep one for each results folder. Threads may share it, and other processes have their own.

    >>> queue = ReviewQueue(Location.of("results"))
    >>> card = queue.next("clerk-1").card
    >>> queue.decide(card.record, ("rent",), by="clerk-1")
    """

    def __init__(self, results: Location, size: int = LINEUP_SIZE) -> None:
        self.results, self.log, self.claims = results, DecisionLog(results), Claims(results)
        self.statuses = StatusCounter()
        self._progress, self._steps = Condition(), 0
        self._classes_in = lru_cache(1)(lambda generation: classifiers_classes(results))

        def doubtful(history: History, without_text: Collection[str]) -> Lineup:
            return Lineup.of_doubtful(results, history, size, without_text)

        def sample(history: History, _: Collection[str]) -> Lineup:
            return Lineup.of_records(results, audited(history))

        self._supplies = {
            Line.DOUBTFUL: Supply(results, doubtful, self._note_progress),
            Line.AUDIT: Supply(results, sample, self._note_progress),
        }

    def prepare(self) -> None:
        """Start on the doubtful records, so that the first card is ready when it is asked for."""
        self._supplies[Line.DOUBTFUL].waiting(self.log.read())

    def next(
        self, clerk: str, line: Line = Line.DOUBTFUL, patience: float = _PATIENCE_SECONDS
    ) -> Turn:
        """The record that the clerk holds, or else the first that nobody does.

        It waits up to `patience` seconds, and only if no record is ready.
        """
        deadline = time.monotonic() + patience
        while True:
            steps, turn = self._steps, self._turn(clerk, line)
            if not turn.preparing or time.monotonic() >= deadline:
                return turn
            with self._progress:
                if self._steps == steps:
                    self._progress.wait(deadline - time.monotonic())

    def show(self, record: str, clerk: str) -> Turn:
        """This very record. If it is undecided and free, `next` then gives it too."""
        claims, history = self.claims.read(), self.log.read()
        card = self._card(record, history)
        is_open = not decided_by_people(history, [record])
        if is_open and self.claims.take(record, clerk, claims.get(record)):
            for claim in claims.values():
                if claim.clerk == clerk and claim.record != record:
                    self.claims.release(claim)
        lineup, _ = self._supplies[Line.AUDIT if card.blind else Line.DOUBTFUL].waiting(history)
        return Turn(card, len(lineup.rows) + lineup.beyond if lineup else int(is_open))

    def skip(self, record: str, clerk: str) -> None:
        """Others may have it at once. The clerk gets it again when nothing else is left."""
        self.claims.skip(record, clerk)
        if (claim := self.claims.read().get(record)) and _holds(clerk, claim):
            self.claims.release(claim)

    def class_names(self) -> ClassNames:
        """Today's classes. Only a new run makes this read the results again."""
        history, given = self.log.read(), self._classes_in(ResultFolder(self.results).generation())
        return ClassNames(classes_today(given, history), history.rules)

    def decide(self, record: str, labels: tuple[str, ...], by: str, overrule: bool = False) -> Card:
        card = self._card(record, self.log.read())
        self.log.decide([Decision(record, card.id, labels, card.text)], by, overrule)
        return card

    def _turn(self, clerk: str, line: Line) -> Turn:
        # A claim is released only after its decision, so they are read in this order.
        claims, history, supply = self.claims.read(), self.log.read(), self._supplies[line]
        for record in decided_by_people(history, list(claims)):
            self.claims.release(claims.pop(record))
        lineup, is_busy = supply.waiting(history)
        if lineup is None:
            return Turn(None, 0, preparing=True)
        inputs, left = supply.inputs, len(lineup.rows) + lineup.beyond
        for record in self._in_turn(lineup, claims, clerk, with_skipped=not is_busy):
            if record in inputs:
                is_taken = self.claims.take(record, clerk, claims.get(record))
                # Since the claims were read, another may have taken, decided and released it.
                if is_taken and not decided_by_people(self.log.read(), [record]):
                    return Turn(Card.of(lineup.rows[record], inputs[record], history), left)
            elif line is Line.AUDIT or _holds(clerk, claims.get(record)):
                break  # An audit that is stopped early is random only if it keeps its order.
        return Turn(None, left, is_busy)

    def _in_turn(
        self, lineup: Lineup, claims: dict[str, Claim], clerk: str, with_skipped: bool
    ) -> Iterator[str]:
        yield from (r for r, claim in claims.items() if _holds(clerk, claim) and r in lineup.rows)
        skipped = dict.fromkeys(self.claims.skipped(clerk))
        yield from (record for record in lineup.rows if record not in skipped)
        yield from (record for record in skipped if with_skipped and record in lineup.rows)

    def _card(self, record: str, history: History) -> Card:
        """Quick if the record is in a lineup or has been decided. Otherwise its input is read."""
        for supply in self._supplies.values():
            if ready := supply.ready(record):
                return Card.of(*ready, history)
        if (row := Lineup.of_records(self.results, [record]).rows.get(record)) is None:
            raise UnknownRecordError("The results do not have that record, or no longer do.")
        if text := self.log.texts_of([record]).get(record):
            return Card.of(row, Input(text), history)
        found = next(filter(None, inputs_of(self.results, [record])))
        return Card.of(row, found[record], history)

    def _note_progress(self) -> None:
        with self._progress:
            self._steps += 1
            self._progress.notify_all()


def _holds(clerk: str, claim: Claim | None) -> bool:
    return claim is not None and claim.clerk == clerk
