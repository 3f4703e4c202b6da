"""Record matching: which earlier rows a run's new rows replace.

A record is identified by its id and the hash of its text, or by the hash alone if it has no id. A
new row replaces at most one earlier row, so a record that a file holds twice is stored twice.
"""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.results.hashing import combined, is_among
from masm_ray.results.ledger import Ledger, own_ids
from masm_ray.results.manifest import Snapshot
from masm_ray.text.terms import Array


def find_replaced(
    earlier: Ledger, candidates: Array, new: Sequence[Ledger], ignored: Collection[str]
) -> tuple[Array, Array]:
    """Masks of the `candidates` that were read again, and of those whose id has a new text.

    `new` is a ledger of the new rows and, if some earlier rows have no text hash, a second one that
    is `by_answer`. New rows of the `ignored` files replace nothing.
    """
    read_again, superseded = np.zeros((2, len(candidates)), bool)
    snapshots, codes = earlier.snapshots, earlier.rows["snapshot"]
    free = ~new[0].in_files(ignored)
    # The latest snapshot has the first claim on a new row.
    age = -np.unique([snapshot.run for snapshot in snapshots], return_inverse=True)[1]
    hashed = earlier.mask(lambda snapshot: snapshot.has_text_hashes)
    for by_text, ledger in zip((True, False), new, strict=False):
        places = np.flatnonzero(candidates & (hashed == by_text))
        places = places[np.argsort(age[codes[places]], kind="stable")]
        if len(places) and free.any():
            matching = _Matching(snapshots, earlier.rows[places], ledger, free)
            read_again[places[matching.in_the_same_file()]] = True
            read_again[places[matching.in_another_file()]] = True
            superseded[places[matching.by_id()]] = True
    return read_again, superseded


def portable_keys(snapshots: list[Snapshot], rows: Array) -> Array:
    """Keys that survive a move to another file. A document's id is its path, so it is left out."""
    by_text_alone = np.array([s.is_document and s.has_text_hashes for s in snapshots], bool)
    ids = np.where(by_text_alone[rows["snapshot"]], 1, own_ids(rows))
    return combined(ids, rows["text"])


def pair_off(keys: Array, others: Array) -> tuple[Array, Array]:
    """Match equal keys one to one, the earliest first. Returns their indices on each side."""
    places = np.flatnonzero(is_among(keys, others))
    places = places[np.argsort(keys[places], kind="stable")]
    keys, order = keys[places], np.argsort(others, kind="stable")
    partners = np.searchsorted(others[order], keys) + _occurrence_in_sorted(keys)
    paired = partners < np.searchsorted(others[order], keys, "right")
    return places[paired], order[partners[paired]]


class _Side:
    """The old or the new rows, with their file and sheet as numbers that both sides share."""

    def __init__(
        self, snapshots: list[Snapshot], rows: Array, numbers: dict[str | None, int]
    ) -> None:
        def numbered(names: list[str | None]) -> Array:
            codes = [numbers.setdefault(name, len(numbers)) for name in names]
            return np.array(codes, np.int32)[rows["snapshot"]]

        self.unmatched = np.ones(len(rows), bool)
        self.snapshot, self.id, self.text = rows["snapshot"], own_ids(rows), rows["text"]
        self.has_id, self.rejected = rows["has_id"], rows["rejected"]
        self.portable_key = portable_keys(snapshots, rows)
        self.file = numbered([snapshot.path for snapshot in snapshots])
        self.sheet = numbered([snapshot.sheet for snapshot in snapshots])
        self.is_document = np.array([snapshot.is_document for snapshot in snapshots])[self.snapshot]


class _Matching:
    """Three passes, to run in order. Each returns the indices of the old rows that it matched."""

    def __init__(self, snapshots: list[Snapshot], rows: Array, new: Ledger, free: Array) -> None:
        numbers: dict[str | None, int] = {}
        self._old = _Side(snapshots, rows, numbers)
        self._new = _Side(new.snapshots, new.rows, numbers)
        self._new.unmatched = free  # shared, so that a row matched by text is not used again
        version = new.snapshots[0].classifier_version
        comparable = [s.has_text_hashes or s.classifier_version == version for s in snapshots]
        self._change_is_visible = np.array(comparable)[self._old.snapshot]
        self._by_text = new.snapshots[0].has_text_hashes
        self._snapshot_count = len(snapshots)

    def in_the_same_file(self) -> Array:
        old, new = self._old, self._new
        keys, new_keys = (combined(side.file, side.id, side.text) for side in (old, new))
        # Two texts may get one answer, so an answer with no id waits for the stricter next pass.
        return self._pair(keys, new_keys, old.has_id | self._by_text)[0]

    def in_another_file(self) -> Array:
        """Records of a file that was renamed, rotated, split or merged.

        Unrelated files may share a boilerplate text, even under the same id. So a snapshot counts
        as moved only if most of its records that could be in the new files are there.
        """
        old, new = self._old, self._new
        keys, new_keys = old.portable_key, new.portable_key
        evidence = old.unmatched & ~old.rejected
        found = evidence & is_among(keys, new_keys[new.unmatched])
        # A new row is evidence for only one row of each snapshot.
        copies = _count(keys[found], new_keys[new.unmatched])
        found[found] = occurrence(combined(old.snapshot[found], keys[found])) < copies
        could_be = ~old.has_id | old.is_document | is_among(old.id, new.id[new.unmatched])
        moved = 2 * self._in_snapshot(found) > self._in_snapshot(evidence & could_be)
        matched, partners = self._pair(keys, new_keys, moved)

        # If its own file was not read, the next pass looks in the file that these rows went to.
        new_files = np.full(self._snapshot_count, -1)
        new_files[old.snapshot[matched]] = new.file[partners]
        follows = (new_files[old.snapshot] >= 0) & ~np.isin(old.file, new.file)
        old.file = np.where(follows, new_files[old.snapshot], old.file)
        return matched

    def by_id(self) -> Array:
        """Edited records, which have the same id in the same sheet, and another text.

        If most ids have another text, the file was renumbered and its ids mean other records.
        """
        old, new = self._old, self._new
        table, new_table = (combined(side.file, side.sheet) for side in (old, new))
        keys, new_keys = combined(table, old.id), combined(new_table, new.id)
        readable = new.has_id & ~new.rejected
        was_unmatched, is_readable_now = old.unmatched.copy(), is_among(keys, new_keys[readable])
        changed = old.unmatched & is_readable_now & ~old.rejected
        changed &= self._change_is_visible & ~old.is_document

        new_ids = _count(table, new_table[readable])
        ids_continue = 2 * _count(table, new_table[readable & ~new.unmatched]) > new_ids
        old_ids = self._in_snapshot(old.has_id & ~old.rejected)
        ids = np.where(ids_continue, new_ids, np.minimum(old_ids, new_ids))
        renumbered = 2 * self._in_snapshot(changed) > ids
        # An older snapshot may have too few rows left to show the renumbering by itself.
        none_matched = self._in_snapshot(~old.unmatched) == 0
        renumbered |= ~ids_continue & is_among(table, table[renumbered]) & none_matched
        self._pair(keys, new_keys, old.has_id & ~old.rejected & ~renumbered, readable)
        # A rejected row has no answer to keep, once its record has been read.
        old.unmatched &= ~(old.rejected & is_readable_now & ~renumbered)
        return np.flatnonzero(was_unmatched & ~old.unmatched)

    def _in_snapshot(self, mask: Array) -> Array:
        """For each old row, how many rows of its snapshot are in the mask."""
        snapshots = self._old.snapshot
        return np.bincount(snapshots[mask], minlength=self._snapshot_count)[snapshots]

    def _pair(
        self, keys: Array, new_keys: Array, may: Array | bool = True, new_may: Array | bool = True
    ) -> tuple[Array, Array]:
        old = np.flatnonzero(self._old.unmatched & may)
        new = np.flatnonzero(self._new.unmatched & new_may)
        matched, partners = pair_off(keys[old], new_keys[new])
        self._old.unmatched[old[matched]] = self._new.unmatched[new[partners]] = False
        return old[matched], new[partners]


def _count(keys: Array, among: Array) -> Array:
    """How many times each key occurs in `among`."""
    distinct, counts = np.unique(among, return_counts=True)
    places = pc.index_in(pa.array(keys), pa.array(distinct)).fill_null(len(distinct))
    return np.append(counts, 0)[places.to_numpy()]


def occurrence(keys: Array) -> Array:
    """How many times each key has come before."""
    order = np.argsort(keys, kind="stable")
    occurrence = np.empty(len(keys), np.int64)
    occurrence[order] = _occurrence_in_sorted(keys[order])
    return occurrence


def _occurrence_in_sorted(keys: Array) -> Array:
    return np.arange(len(keys)) - np.searchsorted(keys, keys)
