"""Deciding which rows of the earlier results stay beside a run's new rows."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from masm_ray.bulk.changes import Changes
from masm_ray.errors import MasmError
from masm_ray.results.folder import ResultFolder
from masm_ray.results.hashing import combined
from masm_ray.results.index import RecordIndex
from masm_ray.results.ledger import Ledger, describe_part, own_ids, read_for_ledger
from masm_ray.results.manifest import InputEntry, PartEntry, Snapshot
from masm_ray.results.matching import find_replaced, pair_off
from masm_ray.results.parquet import read_part
from masm_ray.results.parts import Excerpt, Reading
from masm_ray.results.schema import with_new_paths, with_stored_columns
from masm_ray.results.shortlist import shortlist
from masm_ray.storage import Location
from masm_ray.tasks import MapTasks, in_threads
from masm_ray.text.terms import Array


class Revision:
    """Works on the manifest's pieces. It reads only the parts where rows may have to be matched.

    A reading is `_current` if it was the last of its file. Any other row that stays is of a record
    that is gone from the input. `_left` counts the rows that stay of each piece, by its number.
    """

    def __init__(
        self,
        folder: ResultFolder,
        run: str,
        changes: Changes,
        index: RecordIndex,
        map_tasks: MapTasks,
    ) -> None:
        self._folder, self._run, self._changes, self._index = folder, run, changes, index
        parts = changes.earlier.parts
        describe = partial(_described, folder.location)
        described = {p.name: p for p in map_tasks(describe, [p for p in parts if not p.pieces])}
        self._parts = index.add([described.get(part.name, part) for part in parts])
        self._pieces = {
            number: piece._replace(snapshot=self._renamed(piece.snapshot))
            for part in self._parts
            for number, piece in zip(part.numbers, part.pieces, strict=True)
        }
        self._left = {number: piece.rows for number, piece in self._pieces.items()}
        self._current = {(path, entry.run) for path, entry in changes.entries.items()}
        self._dropped: set[Reading] = set()
        self._masks: dict[str, Array] = {}
        self._drop_restored_repeats()

    def replace_with(
        self, new: Sequence[PartEntry], read: dict[str, InputEntry], unchanged: set[str]
    ) -> int:
        """Drop the rows that the `new` parts replace, and count those whose text was edited."""
        changes, contents = self._changes, {entry.content for entry in read.values()}
        # A file's rows can pass to another if it is missing, or if a copy was read in its place.
        abandoned = changes.missing | {
            path
            for path, entry in changes.entries.items()
            if path not in changes.files and entry.content in contents
        }
        self._drop(lambda s: s.reading in self._current and s.path in unchanged)
        candidates = {
            number: piece
            for number, piece in self._pieces.items()
            if self._left[number]
            and (
                piece.snapshot.reading not in self._current
                or piece.snapshot.path in read
                or piece.snapshot.path in abandoned
            )
        }
        fresh = {
            number: piece
            for part in new
            for number, piece in zip(part.numbers, part.pieces, strict=True)
            if piece.snapshot.path in read and piece.snapshot.path not in unchanged
        }
        snapshots, paths = shortlist(self._index, candidates, fresh, self._current, read.keys())
        superseded = self._match(snapshots, new, paths, read.keys()) if snapshots else 0
        self._current = {reading for reading in self._current if reading[0] not in read}
        return superseded

    def replaced(self, classifiers: Collection[str]) -> Iterator[Excerpt]:
        """The rows that these classifiers answered, and that have been dropped so far."""

        def is_theirs(snapshot: Snapshot) -> bool:
            return snapshot.classifier_version in classifiers

        for part in self._parts:
            pieces = ((self._pieces[number], self._left[number]) for number in part.numbers)
            if any(left < piece.rows and is_theirs(piece.snapshot) for piece, left in pieces):
                ledger, stays = self._load([part])
                mask = ~stays & ~ledger.rows["rejected"] & ledger.mask(is_theirs)
                yield Excerpt(self._folder.location / part.name, int(mask.sum()), mask=mask)

    def prune(self) -> Counter[str]:
        """Drop the records that are gone from the input, and count them by file."""

        def is_gone(snapshot: Snapshot) -> bool:
            return snapshot.path in self._changes.missing or snapshot.reading not in self._current

        gone, rows = self._count(is_gone), sum(part.rows for part in self._parts)
        if 2 * gone.total() > rows and not self._changes.force:
            raise MasmError(
                f"--prune would drop {gone.total():,} of the {rows:,} records in the results, "
                "so nothing was changed: check that the input is all there, and add --force if "
                "you mean it."
            )
        self._drop(is_gone)
        return gone

    def counts_by_file(self) -> tuple[Counter[str], Counter[str]]:
        """How many current rows of each file stay, and how many gone ones."""
        current = self._count(lambda snapshot: snapshot.reading in self._current)
        return current, self._count(lambda _: True) - current

    def counts_by_classifier(self) -> Counter[str]:
        return self._count(lambda _: True, "classifier_version")

    def what_stays(self, added: Sequence[pa.Field]) -> tuple[list[PartEntry], list[Excerpt]]:
        """The parts that need no change, and the rows that stay of the others.

        A part that lacks one of the `added` columns must gain it, because Parquet readers such as
        pandas show only the columns of the oldest file.
        """
        whole, excerpts = [], []
        for part in self._parts:
            rows, moved = sum(self._left[n] for n in part.numbers), self._moved_in(part)
            has_columns = part.size and all(field.name in part.extra_columns for field in added)
            if rows == part.rows and has_columns and not moved:
                whole.append(part)
            elif rows:
                without = self._dropped & {self._pieces[n].snapshot.reading for n in part.numbers}
                place, mask = self._folder.location / part.name, self._masks.get(part.name)
                excerpts.append(Excerpt(place, rows, frozenset(without), mask, moved))
        return whole, excerpts

    def lost_parts(self, repaired: set[str]) -> list[PartEntry]:
        """The lost parts that are still needed, once the `repaired` files have all their rows."""
        state = self._changes.state
        lost = state.lost + ([] if self._changes.prune else state.manifest.lost_parts)
        return [part for part in lost if not repaired.issuperset(part.sources)]

    def _match(
        self,
        snapshots: set[Snapshot],
        new: Sequence[PartEntry],
        paths: set[str],
        read: Collection[str],
    ) -> int:
        """Match the rows of these earlier snapshots with the new rows of these files."""
        parts = [
            part
            for part in self._parts
            if any(self._pieces[number].snapshot in snapshots for number in part.numbers)
        ]
        ledger, stays = self._load(parts)
        new = [part for part in new if not paths.isdisjoint(part.sources)]
        by_answer = [False] if all(s.has_text_hashes for s in snapshots) else [False, True]
        ledgers = [Ledger(self._tables(new), each) for each in by_answer]
        ignored = {path for part in new for path in part.sources} - paths
        candidates = stays & ledger.mask(snapshots.__contains__)
        read_again, superseded = find_replaced(ledger, candidates, ledgers, ignored)
        # A rejected row with no id cannot be matched. If it is still broken, it has a new row.
        rows = ledger.rows
        unidentified = ledger.in_files(read) & rows["rejected"] & ~rows["has_id"]
        self._keep(parts, ledger, stays & ~(read_again | superseded | unidentified))
        return int((superseded & ~rows["rejected"]).sum())

    def _drop_restored_repeats(self) -> None:
        """While a part was lost, some of its records may have been classified again."""
        if restored := self._changes.state.restored:  # They are the last of the parts.
            ledger, stays = self._load(self._parts)
            start = len(stays) - sum(part.rows for part in restored)
            keys = combined(own_ids(ledger.rows), ledger.rows["text"])
            stays[start + pair_off(keys[start:], keys[:start])[0]] = False
            self._keep(self._parts, ledger, stays)

    def _drop(self, holds: Callable[[Snapshot], bool]) -> None:
        for number, piece in self._pieces.items():
            if holds(piece.snapshot):
                self._dropped.add(piece.snapshot.reading)
                self._left[number] = 0

    def _count(self, holds: Callable[[Snapshot], bool], by: str = "path") -> Counter[str]:
        counts = Counter[str]()
        for number, piece in self._pieces.items():
            if holds(piece.snapshot):
                counts[getattr(piece.snapshot, by)] += self._left[number]
        return +counts

    def _load(self, parts: Sequence[PartEntry]) -> tuple[Ledger, Array]:
        """A ledger of these earlier parts, and which of its rows stay so far."""
        ledger = Ledger(self._tables(parts))
        masks = [self._masks.get(part.name, np.ones(part.rows, bool)) for part in parts]
        return ledger, np.concatenate(masks) & ledger.mask(lambda s: s.reading not in self._dropped)

    def _keep(self, parts: Sequence[PartEntry], ledger: Ledger, stays: Array) -> None:
        codes, start = {snapshot: code for code, snapshot in enumerate(ledger.snapshots)}, 0
        for part in parts:
            span = slice(start, start := start + part.rows)
            mask = self._masks[part.name] = stays[span]
            counts = np.bincount(ledger.rows["snapshot"][span][mask], minlength=len(codes))
            for number in part.numbers:
                self._left[number] = int(counts[codes[self._pieces[number].snapshot]])

    def _tables(self, parts: Sequence[PartEntry]) -> Iterator[pa.Table]:
        def read(part: PartEntry) -> pa.Table:
            rows = read_for_ledger(self._folder.place_of(part.name, self._run), part)
            return with_new_paths(rows, self._moved_in(part))

        return in_threads(read, parts)

    def _moved_in(self, part: PartEntry) -> dict[str, str]:
        moved = self._changes.moved
        return {path: moved[path] for path in part.sources if path in moved}

    def _renamed(self, snapshot: Snapshot) -> Snapshot:
        return snapshot._replace(path=self._changes.moved.get(snapshot.path, snapshot.path))


def _described(folder: Location, part: PartEntry) -> PartEntry:
    """With the pieces that manifests before format 3 did not list."""
    rows = with_stored_columns(read_part(folder / part.name))
    return replace(describe_part(part.name, rows)[0], size=part.size)
