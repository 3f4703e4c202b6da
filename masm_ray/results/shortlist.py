"""Choosing, from the index alone, the few earlier rows that `matching` could pair with new ones."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from masm_ray.results.index import RecordIndex
from masm_ray.results.manifest import Piece, Snapshot
from masm_ray.results.parts import Reading


@dataclass
class _Tally:
    """A snapshot's rows, and how many of them share their id or their record with a new row."""

    rows: int = 0
    rejected: int = 0
    with_ids: int = 0
    same_id: int = 0
    same_record: int = 0


def shortlist(
    index: RecordIndex,
    candidates: Mapping[int, Piece],
    new: Mapping[int, Piece],
    current: Collection[Reading],
    read: Collection[str],
) -> tuple[set[Snapshot], set[str]]:
    """The snapshots among the `candidates` to match, and the files of `new` to match them with.

    Pieces are given by number. `current` has each file's last reading, and `read` the files that
    have now been read again.
    """
    if not candidates:
        return set(), set()
    overlap, tallies = index.overlap(new, candidates), defaultdict[Snapshot, _Tally](_Tally)
    for number, piece in candidates.items():
        tally = tallies[piece.snapshot]
        tally.rows += piece.rows
        tally.rejected += piece.rejected
        tally.with_ids += piece.with_ids
        tally.same_id += overlap.ids[number]
        tally.same_record += overlap.texts[number]
    new_rows = Counter[str]()
    for piece in new.values():
        new_rows[piece.snapshot.path] += piece.rows

    chosen, renumbered = set[Snapshot](), dict[tuple[str, str | None], Snapshot]()
    for snapshot in sorted(tallies, key=lambda snapshot: snapshot.run):
        tally, path = tallies[snapshot], snapshot.path
        if not snapshot.has_text_hashes:
            may_match = path in read or bool(new)
        elif path not in read:
            # Without ids, a snapshot has moved only if most of its texts have.
            least = 0 if tally.with_ids else (tally.rows - tally.rejected) / 2
            may_match = tally.same_record > least
        elif tally.same_record or (tally.rejected and snapshot.reading in current):
            may_match = True
        else:
            may_match = bool(tally.with_ids and tally.same_id)
            # An export that numbers its records from 1 shares ids with all its earlier nights.
            # They all stay, and one of them is enough to show the renumbering.
            if may_match and 2 * tally.same_id > new_rows[path] and tally.with_ids == tally.rows:
                renumbered[path, snapshot.sheet], may_match = snapshot, False
        if may_match:
            chosen.add(snapshot)
    chosen.update(renumbered.values())

    if not all(snapshot.has_text_hashes for snapshot in chosen):
        return chosen, set(new_rows)
    paths = {snapshot.path for snapshot in chosen} & new_rows.keys()
    return chosen, paths | {new[number].snapshot.path for number in overlap.matched}
