"""The earlier results, brought up to date with a run's new rows."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.bulk.changes import Changes
from masm_ray.errors import MasmError
from masm_ray.results.folder import ResultFolder
from masm_ray.results.hashing import combined, is_among
from masm_ray.results.ledger import IDENTITY_COLUMNS, REPETITIVE_COLUMNS, Export, Ledger
from masm_ray.results.manifest import InputEntry, PartEntry
from masm_ray.results.matching import find_replaced, pair_off
from masm_ray.results.parquet import read_part
from masm_ray.results.schema import with_stored_columns
from masm_ray.text.terms import Array


class Revision:
    """Decides which earlier rows stay. Its masks are over the rows of all parts, end to end."""

    def __init__(self, folder: ResultFolder, changes: Changes) -> None:
        self._folder, self._changes = folder, changes
        self._parts = changes.earlier.parts if changes.earlier else []
        self._ledger = Ledger(with_contents=False)
        for part in self._parts:
            rows = self._read(part, IDENTITY_COLUMNS)
            self._ledger.add(self._read(part) if rows["text_hash"].null_count else rows)
        self._exports, self._rows = self._ledger.exports, self._ledger.rows
        runs = {path: entry.run for path, entry in changes.entries.items()}
        self._current = self._mask(lambda export: export.run == runs.get(export.path))
        self._stays = np.ones(len(self._rows), bool)
        self._drop_restored_repeats()

    def ledgers_for_new_rows(self) -> list[Ledger]:
        """Each new row goes into each of these."""
        ledgers = [Ledger(keep_rows=bool(self._parts))]
        if not all(export.has_text_hashes for export in self._exports):
            ledgers.append(Ledger(with_contents=False, by_answer=True))
        return ledgers

    def replace_with(
        self, new: list[Ledger], read: dict[str, InputEntry], unchanged: set[str], failed: set[str]
    ) -> int:
        """Drop the rows that those of the files `read` replace. Returns how many were edited."""
        changes, contents = self._changes, {entry.content for entry in read.values()}
        # A file that now stands in for one that the run was not pointed at takes its rows.
        vacated = changes.missing | {
            path
            for path, entry in changes.entries.items()
            if path not in changes.files and entry.content in contents
        }
        self._stays &= ~(self._current & self._mask(lambda export: export.path in unchanged))
        was_read = self._mask(lambda export: export.path in read)
        unclaimed = ~self._current | was_read | self._mask(lambda export: export.path in vacated)
        replaced = find_replaced(self._ledger, self._stays & unclaimed, new, unchanged | failed)
        # A broken line has neither an identity nor an answer, and may now have been mended.
        blank = was_read & self._rows["rejected"] & ~self._rows["has_id"]
        self._stays &= ~(replaced.again | replaced.superseded | blank)
        self._current &= ~was_read
        return int((replaced.superseded & ~self._rows["rejected"]).sum())

    def prune(self, force: bool) -> Counter[str]:
        """Drop the gone records, and count them by file."""
        missing = self._mask(lambda export: export.path in self._changes.missing)
        gone = self._stays & (missing | ~self._current)
        if 2 * gone.sum() > len(gone) and not force:
            raise MasmError(
                f"--prune would drop {gone.sum():,} of the {len(gone):,} records in the results, "
                "so nothing was changed: check that the input is all there, and add --force if "
                "you mean it."
            )
        self._stays &= ~gone
        return self._count(gone, lambda export: export.path)

    def counts_by_file(self) -> tuple[Counter[str], Counter[str]]:
        """How many current rows of each file stay, and how many gone ones."""
        current, gone = (self._stays & mask for mask in (self._current, ~self._current))
        return self._count(current, lambda e: e.path), self._count(gone, lambda e: e.path)

    def counts_by_classifier(self) -> Counter[str]:
        return self._count(self._stays, lambda export: export.classifier_version)

    def repeats_among(self, new: Ledger, written: set[str]) -> Iterator[pa.ChunkedArray]:
        """Ids that stay, and that new rows of the files `written` have too, each once."""
        if not self._stays.any():
            return
        counts = np.array([export.path in written for export in new.exports], bool)
        ids = self._rows["id"]
        shared = self._stays & is_among(ids, new.rows["id"][counts[new.rows["export"]]])
        places, repeated = np.flatnonzero(shared), np.zeros(len(ids), bool)
        repeated[places[np.unique(ids[places], return_index=True)[1]]] = True
        for part, mask in self._by_part(repeated):
            if mask.any():
                yield read_part(self._folder.location / part.name, ["id"])["id"].filter(mask)

    def carry_over(self, write: Callable[[pa.Table], None]) -> list[PartEntry]:
        """The parts that stay as they are. Of the others, the rows that stay are written again."""
        whole, moved = [], self._changes.moved.keys()
        for part, stays in self._by_part(self._stays):
            if stays.all() and part.size is not None and moved.isdisjoint(part.sources):
                whole.append(part)
            elif stays.any():
                write(self._read(part).filter(stays))
        return whole

    def lost_parts(self, mended: set[str]) -> list[PartEntry]:
        """Those that still have rows which the results lack, now that these files are whole."""
        if not (held := self._changes.held):
            return []
        lost = held.lost + ([] if self._changes.prune else held.manifest.lost_parts)
        return [part for part in lost if not mended.issuperset(part.sources)]

    def _drop_restored_repeats(self) -> None:
        """While a part was lost, some of its records may have been classified again."""
        held = self._changes.held
        if held and held.restored:
            rows, start = self._rows, len(self._rows) - sum(part.rows for part in held.restored)
            keys = combined(rows["id"] * rows["has_id"], rows["text"])
            self._stays[start + pair_off(keys[start:], keys[:start])[0]] = False

    def _read(self, part: PartEntry, columns: list[str] | None = None) -> pa.Table:
        location = self._folder.location / part.name
        if columns and part.size is not None:
            rows = read_part(location, columns, as_dictionaries=REPETITIVE_COLUMNS)
        else:
            rows = with_stored_columns(read_part(location))
        if not (moved := self._changes.moved).keys().isdisjoint(part.sources):
            paths = pc.dictionary_encode(rows["source_file"].cast(pa.string()).combine_chunks())
            today = pa.array([moved.get(path, path) for path in paths.dictionary.to_pylist()])
            place = rows.schema.get_field_index("source_file")
            rows = rows.set_column(place, "source_file", today.take(paths.indices))
        return rows

    def _by_part(self, mask: Array) -> Iterator[tuple[PartEntry, Array]]:
        ends = np.cumsum([part.rows for part in self._parts], dtype=int)
        return zip(self._parts, np.split(mask, ends), strict=False)

    def _mask(self, holds: Callable[[Export], bool]) -> Array:
        mask: Array = np.array(list(map(holds, self._exports)), bool)[self._rows["export"]]
        return mask

    def _count(self, mask: Array, by: Callable[[Export], str]) -> Counter[str]:
        counts = Counter[str]()
        for export, count in zip(
            self._exports, np.bincount(self._rows["export"][mask]).tolist(), strict=False
        ):
            counts[by(export)] += count
        return +counts
