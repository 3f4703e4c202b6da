"""The record index, which finds earlier rows of a run's records without reading the earlier parts.

Each row has two keys: a hash of its id, and the hash by which `matching` follows its record to
another file. A key points to the row's piece, by a number that is never used again. So a row is
removed by removing its piece from the manifest, and its keys go at the next merge.

The index is a log-structured merge tree. A run adds a level, and merges it with those of similar
size. The work is cut by ranges of keys, so no task holds more than a segment's worth.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np

from masm_ray.results.folder import ResultFolder, unique_stem
from masm_ray.results.hashing import name_hashes
from masm_ray.results.ledger import Ledger, read_for_ledger
from masm_ray.results.manifest import Level, Manifest, PartEntry
from masm_ray.results.matching import portable_keys
from masm_ray.results.parquet import read_part
from masm_ray.results.parts import in_groups
from masm_ray.results.segments import ENTRY, Segment, in_key_order
from masm_ray.storage import Location
from masm_ray.tasks import MapTasks, in_threads
from masm_ray.text.terms import Array

SEGMENT_ENTRIES = 4_000_000
IDS_SHOWN = 3
_MOST_GROUPS = 256  # each range of keys is then read from this many segments
_LEAST_RANGES = 16  # so that a few keys are looked up in a large index in parallel
_TEXT_KEYS = 2**63  # the keys of ids are below this

type _Range = tuple[int, int]


@dataclass
class Overlap:
    """What new rows share with old ones. Pieces are given by number.

    `ids` and `texts` count the rows of each old piece whose id, or whose record, a new row has too.
    `matched` are the new pieces with such a record. `repeats` counts the new rows whose id an old
    row or an earlier new one has, and `some_repeats` are the piece and key of a few.
    """

    ids: Counter[int] = field(default_factory=Counter)
    texts: Counter[int] = field(default_factory=Counter)
    matched: set[int] = field(default_factory=set)
    repeats: int = 0
    some_repeats: list[tuple[int, int]] = field(default_factory=list)

    def add(self, other: Overlap) -> None:
        self.ids.update(other.ids)
        self.texts.update(other.texts)
        self.matched |= other.matched
        self.repeats += other.repeats
        self.some_repeats = sorted({*self.some_repeats, *other.some_repeats})[:IDS_SHOWN]


class RecordIndex:
    """The index of `manifest`, as `run` extends it. Only `run`'s commit makes the changes count."""

    def __init__(
        self, folder: ResultFolder, manifest: Manifest, run: str, map_tasks: MapTasks
    ) -> None:
        self._folder, self._run, self._map = folder, run, map_tasks
        self.levels, self._stored = list(manifest.index), len(manifest.index)

    @property
    def _end(self) -> int:
        return self.levels[-1].end if self.levels else 0

    def add(self, parts: Sequence[PartEntry]) -> list[PartEntry]:
        """Index the parts that are not indexed yet. Returns all of them, with their numbers."""
        rows = sum(part.rows for part in parts if part.first_piece is None)
        numbered, groups, end = {}, [], self._end
        fresh = (part for part in parts if part.first_piece is None)
        for group in in_groups(fresh, max(SEGMENT_ENTRIES // 8, rows // _MOST_GROUPS)):
            for part in group:
                numbered[part.name] = replace(part, first_piece=end)
                end += len(part.pieces)
            groups.append(([numbered[part.name] for part in group], end))
        index = partial(_index_parts, self._folder, self._run)
        segments = self._map(index, [group for group, _ in groups])
        for segment, (_, end) in zip(segments, groups, strict=True):
            self.levels.append(Level([segment], start=self._end, end=end))
        return [numbered.get(part.name, part) for part in parts]

    def overlap(self, new: Iterable[int], old: Iterable[int], ids_only: bool = False) -> Overlap:
        """Compare the rows of the `new` pieces with those of the `old` ones."""
        sides = self._selection(new), self._selection(old)
        count = max(
            -(-sides[0].entries // SEGMENT_ENTRIES),
            min(sides[1].entries // SEGMENT_ENTRIES, _LEAST_RANGES),
        )
        ranges = _ranges(-(-count // 2), _TEXT_KEYS) if ids_only else _ranges(count)
        total = Overlap()
        for overlap in self._map(partial(_compare, *sides), ranges if sides[0].entries else []):
            total.add(overlap)
        return total

    def repeats(self, new: Sequence[PartEntry], old: Sequence[PartEntry]) -> tuple[int, list[str]]:
        """How many new rows have an id that was there before them, and some of those ids."""
        overlap, ids = self.overlap(_numbers(new), _numbers(old), ids_only=True), list[str]()
        for part in new:
            if keys := [key for piece, key in overlap.some_repeats if piece in part.numbers]:
                own = read_part(self._folder.place_of(part.name, self._run), ["id"])["id"]
                ids += own.filter(np.isin(name_hashes(own) >> 1, keys)).unique().to_pylist()
        return overlap.repeats, list(dict.fromkeys(ids))

    def compact(self, parts: Sequence[PartEntry], purge: bool) -> None:
        """Merge this run's levels with any before them that are not much larger.

        All are merged once most keys are of rows that are not in `parts`. With `purge`, so are the
        levels that have any such key.
        """
        rows = np.zeros(self._end, np.int64)
        for part in parts:
            rows[part.numbers] = [piece.rows for piece in part.pieces]
        live = [2 * int(rows[level.start : level.end].sum()) for level in self.levels]
        stale = [n for n, level in enumerate(self.levels) if level.entries > live[n]]
        since = self._stored
        if purge or sum(level.entries for level in self.levels) > 2 * sum(live):
            since = min([since, *stale])
        while since and live[since - 1] <= 2 * sum(live[since:]):
            since -= 1
        if len(self.levels) - since > 1 or since in stale:
            kept = _Selection(self._folder.location, self.levels[since:], rows > 0)
            ranges = _ranges(-(-sum(live[since:]) // SEGMENT_ENTRIES))
            segments = list(self._map(partial(_merge, kept, self._run), ranges))
            self.levels[since:] = [Level(segments, self.levels[since].start, self._end)]

    def _selection(self, pieces: Iterable[int]) -> _Selection:
        chosen = np.zeros(self._end, bool)
        chosen[list(pieces)] = True
        levels = [level for level in self.levels if chosen[level.start : level.end].any()]
        return _Selection(self._folder.location, levels, chosen)


@dataclass(frozen=True)
class _Selection:
    """The entries of some pieces. `chosen` is a mask by piece number."""

    folder: Location
    levels: list[Level]
    chosen: Array

    @property
    def entries(self) -> int:
        """At most this many."""
        return sum(level.entries for level in self.levels)

    def between(self, low: int, high: int) -> Array:
        found = (segment.between(self.folder, low, high) for segment in self._over(low, high))
        return np.concatenate([np.zeros(0, ENTRY), *map(self._own, found)])

    def find(self, keys: Array) -> Iterator[Array]:
        for segment in self._over(int(keys[0]), int(keys[-1])):
            yield self._own(segment.find(self.folder, keys))

    def _own(self, entries: Array) -> Array:
        return entries[self.chosen[entries["piece"]]]

    def _over(self, low: int, high: int) -> Iterator[Segment]:
        for level in self.levels:
            ranges = _ranges(len(level.segments))
            for segment, (first, last) in zip(level.segments, ranges, strict=True):
                if first <= high and low <= last:
                    yield segment


def pieces_with(
    folder: ResultFolder, manifest: Manifest, keys: Array, parts: Sequence[PartEntry]
) -> set[int]:
    """The pieces of these parts that have a row with one of these `portable_keys`."""
    index = RecordIndex(folder, manifest, manifest.run, in_threads)
    found = index._selection(_numbers(parts)).find(np.unique(keys | _TEXT_KEYS))
    return {piece for entries in found for piece in entries["piece"].tolist()}


def _ranges(count: int, end: int = 2**64) -> list[_Range]:
    """Equal ranges of keys, as their first and last. A level has a segment for each."""
    return [(n * end // count, (n + 1) * end // count - 1) for n in range(count)]


def _numbers(parts: Iterable[PartEntry]) -> Iterable[int]:
    return chain.from_iterable(part.numbers for part in parts)


def _index_parts(folder: ResultFolder, run: str, parts: list[PartEntry]) -> Segment:
    entries = []
    for part in parts:
        ledger = Ledger([read_for_ledger(folder.place_of(part.name, run), part)])
        numbers = dict(zip((piece.snapshot for piece in part.pieces), part.numbers, strict=True))
        both = np.empty((2, len(ledger.rows)), ENTRY)
        both["key"][0] = ledger.rows["id"] >> 1
        both["key"][1] = portable_keys(ledger.snapshots, ledger.rows) | _TEXT_KEYS
        both["piece"] = np.array([numbers[s] for s in ledger.snapshots])[ledger.rows["snapshot"]]
        entries.append(both.ravel())
    return _write(folder.location, run, np.concatenate(entries))


def _merge(kept: _Selection, run: str, keys: _Range) -> Segment:
    return _write(kept.folder, run, kept.between(*keys))


def _write(folder: Location, run: str, entries: Array) -> Segment:
    return Segment.write(folder, f"_index/{unique_stem(run)}.keys", entries)


def _compare(new: _Selection, old: _Selection, within: _Range) -> Overlap:
    entries, overlap = in_key_order(new.between(*within)), Overlap()
    if not len(entries):
        return overlap
    is_first = np.append(True, entries["key"][1:] != entries["key"][:-1])
    keys = entries["key"][is_first]
    is_old = np.zeros(len(keys), bool)
    for found in old.find(keys):
        is_old[np.searchsorted(keys, found["key"])] = True
        of_text = found["key"] >= _TEXT_KEYS
        for counts, rows in (overlap.texts, of_text), (overlap.ids, ~of_text):
            pieces, sizes = np.unique(found["piece"][rows], return_counts=True)
            counts.update(dict(zip(pieces.tolist(), sizes.tolist(), strict=True)))
    is_old, of_text = is_old[is_first.cumsum() - 1], entries["key"] >= _TEXT_KEYS
    overlap.matched = set(np.unique(entries["piece"][is_old & of_text]).tolist())
    repeats = entries[(is_old | ~is_first) & ~of_text]
    overlap.repeats = len(repeats)
    overlap.some_repeats = repeats[["piece", "key"]][:IDS_SHOWN].tolist()
    return overlap
