"""Which earlier rows a run's new rows replace.

A record is known by its id and the hash of its text, or by the hash alone if it has no id. Each new
row replaces at most one earlier row, so a record that a file holds twice stands twice.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.results.hashing import combined, is_among
from masm_ray.results.ledger import Export, Ledger
from masm_ray.text.terms import Array


class Replaced(NamedTuple):
    """Masks over the earlier rows: those read again, and those whose id now has another text."""

    again: Array
    superseded: Array


def find_replaced(
    earlier: Ledger, candidates: Array, new: Sequence[Ledger], passed_over: Collection[str]
) -> Replaced:
    """Match the `earlier` rows that `candidates` masks.

    `new` has the new rows by text and, if some earlier rows have no hash, again by answer. Rows of
    the files in `passed_over` replace nothing.
    """
    replaced = Replaced(np.zeros(len(candidates), bool), np.zeros(len(candidates), bool))
    exports, codes = earlier.exports, earlier.rows["export"]
    free = np.array([e.path not in passed_over for e in new[0].exports], bool)
    free = free[new[0].rows["export"]]
    # The latest export has the first claim on a new row.
    age = -np.unique([export.run for export in exports], return_inverse=True)[1]
    hashed = np.array([export.has_text_hashes for export in exports], bool)
    for by_text, ledger in zip((True, False), new, strict=False):
        comparable = candidates & (hashed == by_text)[codes]
        places = np.flatnonzero(comparable & _may_match(earlier, comparable, ledger)[codes])
        places = places[np.argsort(age[codes[places]], kind="stable")]
        if len(places) and free.any():
            matching = _Matching(exports, earlier.rows[places], ledger, free)
            replaced.again[places[matching.in_the_same_file()]] = True
            replaced.again[places[matching.in_another_file()]] = True
            replaced.superseded[places[matching.by_id()]] = True
    return replaced


def _may_match(earlier: Ledger, candidates: Array, new: Ledger) -> Array:
    """The exports of a file that was read, or with a record that was. Most history is neither."""
    paths = {export.path for export in new.exports}
    may = np.array([export.path in paths for export in earlier.exports], bool)
    rows = earlier.rows[candidates & is_among(earlier.rows["text"], new.rows["text"])]
    keys = _portable_keys(earlier.exports, rows)
    may[rows["export"][is_among(keys, _portable_keys(new.exports, new.rows))]] = True
    return may


def _portable_keys(exports: list[Export], rows: Array) -> Array:
    """What a record keeps in another file. A document's id is its path, which a move changes."""
    by_text_alone = np.array([e.is_document and e.has_text_hashes for e in exports], bool)
    ids = np.where(by_text_alone[rows["export"]], 1, rows["id"] * rows["has_id"])
    return combined(ids, rows["text"])


def pair_off(keys: Array, others: Array) -> tuple[Array, Array]:
    """Places of equal keys on the two sides. Each is used once, the earliest first."""
    places = np.flatnonzero(is_among(keys, others))
    places = places[np.argsort(keys[places], kind="stable")]
    keys, order = keys[places], np.argsort(others, kind="stable")
    partners = np.searchsorted(others[order], keys) + _occurrence_in_sorted(keys)
    paired = partners < np.searchsorted(others[order], keys, "right")
    return places[paired], order[partners[paired]]


class _Side:
    """Rows with their export's file and sheet as numbers. `left` masks those not yet matched."""

    def __init__(
        self, exports: list[Export], rows: Array, left: Array, numbers: dict[str | None, int]
    ) -> None:
        def numbered(names: list[str | None]) -> Array:
            codes = [numbers.setdefault(name, len(numbers)) for name in names]
            return np.array(codes, np.int32)[rows["export"]]

        self.left, self.export, self.text = left, rows["export"], rows["text"]
        self.has_id, self.rejected = rows["has_id"], rows["rejected"]
        self.portable_key = _portable_keys(exports, rows)
        self.id = rows["id"] * self.has_id
        self.file = numbered([export.path for export in exports])
        self.sheet = numbered([export.sheet for export in exports])
        self.is_document = np.array([export.is_document for export in exports])[self.export]


class _Matching:
    """Three steps, to take in order. Each returns the places of the old rows that it matched."""

    def __init__(self, exports: list[Export], rows: Array, new: Ledger, free: Array) -> None:
        numbers: dict[str | None, int] = {}
        self._old = _Side(exports, rows, np.ones(len(rows), bool), numbers)
        self._new = _Side(new.exports, new.rows, free, numbers)
        version = new.exports[0].classifier_version
        comparable = [e.has_text_hashes or e.classifier_version == version for e in exports]
        self._shows_a_change = np.array(comparable)[self._old.export]
        self._by_text = new.exports[0].has_text_hashes
        self._export_count = len(exports)

    def in_the_same_file(self) -> Array:
        keys, new_keys = (
            combined(side.file, side.id, side.text) for side in (self._old, self._new)
        )
        # Two texts may get one answer, so that alone is left to the next step's test.
        return self._pair(keys, new_keys, self._old.has_id | self._by_text)[0]

    def in_another_file(self) -> Array:
        """Records of a file that was renamed, rotated, split or merged.

        Unrelated files may share a stock text, even under one number. So most of an export's
        records that could be in the new files must be there.
        """
        old, new = self._old, self._new
        keys, new_keys = old.portable_key, new.portable_key
        telling = old.left & ~old.rejected
        found = telling & is_among(keys, new_keys[new.left])
        # A new row is a sign for only one row of each export.
        copies = _count(keys[found], new_keys[new.left])
        found[found] = _occurrence(combined(old.export[found], keys[found])) < copies
        could_be = ~old.has_id | old.is_document | is_among(old.id, new.id[new.left])
        moved = 2 * self._in_export(found) > self._in_export(telling & could_be)
        matched, partners = self._pair(keys, new_keys, moved)

        # If its own file was not read, the rest of an export is looked for where these went.
        homes = np.full(self._export_count, -1)
        homes[old.export[matched]] = new.file[partners]
        follows = (homes[old.export] >= 0) & ~np.isin(old.file, new.file)
        old.file = np.where(follows, homes[old.export], old.file)
        return matched

    def by_id(self) -> Array:
        """Edited records. If most ids have another text, the file is a new export instead."""
        old, new = self._old, self._new
        table, new_table = (combined(side.file, side.sheet) for side in (old, new))
        keys, new_keys = combined(table, old.id), combined(new_table, new.id)
        readable = new.has_id & ~new.rejected
        was_left, is_readable_now = old.left.copy(), is_among(keys, new_keys[readable])
        changed = old.left & is_readable_now & ~old.rejected
        changed &= self._shows_a_change & ~old.is_document

        new_ids = _count(table, new_table[readable])
        carries_on = 2 * _count(table, new_table[readable & ~new.left]) > new_ids
        old_ids = self._in_export(old.has_id & ~old.rejected)
        ids = np.where(carries_on, new_ids, np.minimum(old_ids, new_ids))
        renumbered = 2 * self._in_export(changed) > ids
        # What is left of an older export may be too little to show that the numbers start again.
        renumbered |= ~carries_on & is_among(table, table[renumbered]) & self._is_wholly_left()
        self._pair(keys, new_keys, old.has_id & ~old.rejected & ~renumbered, readable)
        # A rejected row has no answer to keep, once its record has been read.
        old.left &= ~(old.rejected & is_readable_now & ~renumbered)
        return np.flatnonzero(was_left & ~old.left)

    def _is_wholly_left(self) -> Array:
        unmatched: Array = self._in_export(~self._old.left) == 0
        return unmatched

    def _in_export(self, mask: Array) -> Array:
        """For each old row, how many rows of its export the mask has."""
        exports = self._old.export
        counts: Array = np.bincount(exports[mask], minlength=self._export_count)[exports]
        return counts

    def _pair(
        self, keys: Array, new_keys: Array, may: Array | bool = True, new_may: Array | bool = True
    ) -> tuple[Array, Array]:
        old, new = np.flatnonzero(self._old.left & may), np.flatnonzero(self._new.left & new_may)
        matched, partners = pair_off(keys[old], new_keys[new])
        self._old.left[old[matched]] = self._new.left[new[partners]] = False
        return old[matched], new[partners]


def _count(keys: Array, among: Array) -> Array:
    distinct, counts = np.unique(among, return_counts=True)
    places = pc.index_in(pa.array(keys), pa.array(distinct)).fill_null(len(distinct))
    found: Array = np.append(counts, 0)[places.to_numpy()]
    return found


def _occurrence(keys: Array) -> Array:
    """How many times each key has come before."""
    order = np.argsort(keys, kind="stable")
    occurrence = np.empty(len(keys), np.int64)
    occurrence[order] = _occurrence_in_sorted(keys[order])
    return occurrence


def _occurrence_in_sorted(keys: Array) -> Array:
    return np.arange(len(keys)) - np.searchsorted(keys, keys)
