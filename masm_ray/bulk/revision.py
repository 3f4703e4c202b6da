"""Deciding which rows of the earlier results stay beside a run's new rows."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.bulk.changes import Changes
from masm_ray.errors import MasmError
from masm_ray.results.folder import ResultFolder
from masm_ray.results.hashing import combined, is_among
from masm_ray.results.ledger import CATEGORY_COLUMNS, LEDGER_COLUMNS, Ledger, own_ids
from masm_ray.results.manifest import InputEntry, PartEntry
from masm_ray.results.matching import find_replaced, pair_off
from masm_ray.results.parquet import open_part, read_part
from masm_ray.results.schema import with_column, with_stored_columns
from masm_ray.text.terms import Array


class Revision:
    """Keeps masks over the rows of all earlier parts, in order.

    A row is `_current` if it came from the last reading of its file. Any other row that stays is
    of a record that is gone from the input.
    """

    def __init__(self, folder: ResultFolder, changes: Changes) -> None:
        self._folder, self._changes = folder, changes
        self._parts = changes.earlier.parts
        self._ledger = Ledger(with_contents=False)
        self._columns: dict[str, set[str]] = {}
        for part in self._parts:
            self._ledger.add(self._read_for_ledger(part))
        self._rows = self._ledger.rows
        runs = {path: entry.run for path, entry in changes.entries.items()}
        self._current = self._ledger.mask(lambda snapshot: snapshot.run == runs.get(snapshot.path))
        self._stays = np.ones(len(self._rows), bool)
        self._drop_restored_repeats()

    def ledgers_for_new_rows(self) -> list[Ledger]:
        """Empty ledgers for `replace_with`. Add every new row to all of them."""
        ledgers = [Ledger(keep_rows=bool(self._parts))]
        if not all(snapshot.has_text_hashes for snapshot in self._ledger.snapshots):
            ledgers.append(Ledger(with_contents=False, by_answer=True))
        return ledgers

    def replace_with(
        self, new: list[Ledger], read: dict[str, InputEntry], unchanged: set[str], failed: set[str]
    ) -> int:
        """Drop the rows that the `new` ones replace, and count those whose text was edited."""
        changes, contents = self._changes, {entry.content for entry in read.values()}
        # A file's rows can pass to another if it is missing, or if a copy was read in its place.
        abandoned = changes.missing | {
            path
            for path, entry in changes.entries.items()
            if path not in changes.files and entry.content in contents
        }
        self._stays &= ~(self._current & self._ledger.in_files(unchanged))
        was_read = self._ledger.in_files(read)
        candidates = self._stays & (~self._current | was_read | self._ledger.in_files(abandoned))
        read_again, superseded = find_replaced(self._ledger, candidates, new, unchanged | failed)
        # A rejected row with no id cannot be matched. If it is still broken, it has a new row.
        unidentified = was_read & self._rows["rejected"] & ~self._rows["has_id"]
        self._stays &= ~(read_again | superseded | unidentified)
        self._current &= ~was_read
        return int((superseded & ~self._rows["rejected"]).sum())

    def prune(self) -> Counter[str]:
        """Drop the records that are gone from the input, and count them by file."""
        missing = self._ledger.in_files(self._changes.missing)
        gone = self._stays & (missing | ~self._current)
        if 2 * gone.sum() > len(gone) and not self._changes.force:
            raise MasmError(
                f"--prune would drop {gone.sum():,} of the {len(gone):,} records in the results, "
                "so nothing was changed: check that the input is all there, and add --force if "
                "you mean it."
            )
        self._stays &= ~gone
        return self._ledger.count(gone, "path")

    def counts_by_file(self) -> tuple[Counter[str], Counter[str]]:
        """How many current rows of each file stay, and how many gone ones."""
        current, gone = (self._stays & mask for mask in (self._current, ~self._current))
        return self._ledger.count(current, "path"), self._ledger.count(gone, "path")

    def counts_by_classifier(self) -> Counter[str]:
        return self._ledger.count(self._stays, "classifier_version")

    def repeats_among(self, new: Ledger, written: set[str]) -> Iterator[pa.ChunkedArray]:
        """The distinct ids that both an earlier row and a new row of the `written` files have."""
        if not self._stays.any():
            return
        ids = self._rows["id"]
        shared = self._stays & is_among(ids, new.rows["id"][new.in_files(written)])
        places, repeated = np.flatnonzero(shared), np.zeros(len(ids), bool)
        repeated[places[np.unique(ids[places], return_index=True)[1]]] = True
        for part, mask in self._by_part(repeated):
            if mask.any():
                yield read_part(self._folder.location / part.name, ["id"])["id"].filter(mask)

    def carry_over(
        self, write: Callable[[pa.Table], None], added: Sequence[pa.Field]
    ) -> list[PartEntry]:
        """Return the parts that need no change, and `write` the rows that stay of the others.

        A part gains the `added` columns that it lacks, because Parquet readers such as pandas
        show only the columns of the oldest file.
        """
        whole, moved = [], self._changes.moved.keys()
        for part, stays in self._by_part(self._stays):
            lacking = [field for field in added if field.name not in self._columns[part.name]]
            is_current = part.size is not None and not lacking and moved.isdisjoint(part.sources)
            if stays.all() and is_current:
                whole.append(part)
            elif stays.any():
                rows = read_part(self._folder.location / part.name).filter(stays)
                rows = with_stored_columns(rows, pa.schema(lacking).empty_table())
                write(self._with_new_paths(part, rows))
        return whole

    def lost_parts(self, repaired: set[str]) -> list[PartEntry]:
        """The lost parts that are still needed, once the `repaired` files have all their rows."""
        state = self._changes.state
        lost = state.lost + ([] if self._changes.prune else state.manifest.lost_parts)
        return [part for part in lost if not repaired.issuperset(part.sources)]

    def _drop_restored_repeats(self) -> None:
        """While a part was lost, some of its records may have been classified again."""
        if restored := self._changes.state.restored:  # They are the last of the parts.
            start = len(self._rows) - sum(part.rows for part in restored)
            keys = combined(own_ids(self._rows), self._rows["text"])
            self._stays[start + pair_off(keys[start:], keys[:start])[0]] = False

    def _read_for_ledger(self, part: PartEntry) -> pa.Table:
        location, of_format_1 = self._folder.location / part.name, part.size is None
        with open_part(location, None if of_format_1 else CATEGORY_COLUMNS) as file:
            self._columns[part.name] = set(file.schema_arrow.names)
            rows = file.read(None if of_format_1 else LEDGER_COLUMNS, use_threads=False)
        return self._with_new_paths(part, with_stored_columns(rows) if of_format_1 else rows)

    def _with_new_paths(self, part: PartEntry, rows: pa.Table) -> pa.Table:
        if not (moved := self._changes.moved).keys().isdisjoint(part.sources):
            paths = pc.dictionary_encode(rows["source_file"].cast(pa.string()).combine_chunks())
            renamed = pa.array([moved.get(path, path) for path in paths.dictionary.to_pylist()])
            rows = with_column(rows, "source_file", renamed.take(paths.indices))
        return rows

    def _by_part(self, mask: Array) -> Iterator[tuple[PartEntry, Array]]:
        ends = np.cumsum([part.rows for part in self._parts], dtype=int)
        return zip(self._parts, np.split(mask, ends), strict=False)
