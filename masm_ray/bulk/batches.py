"""Reading the input as batches of records, which is the same with Ray and without it."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from masm_ray.records import Columns, read_records
from masm_ray.records.reader import RECORD_SCHEMA, ReadAttempt
from masm_ray.records.splits import Split
from masm_ray.results.recovery import RowRanges
from masm_ray.storage import StoredFile


class EndOfInput(NamedTuple):
    """Sent once an `Input` has been read. `fault` is the error that cut it short, if there was one.

    `records` counts those of the whole file, where that is known.
    """

    source: int
    records: int | None
    notices: list[str]
    fault: str | None


class Batch(NamedTuple):
    """An input's ending comes with its last rows, or in a later batch."""

    rows: pa.Table
    endings: list[EndOfInput]


class Input(NamedTuple):
    """A file or a split of one, less the rows that are `done`. `source` numbers the file."""

    source: int
    file: StoredFile
    done: RowRanges | None = None
    split: Split | None = None
    records: int | None = None  # of a split's whole file

    @property
    def size(self) -> int:
        return (self.split or self.file).size


@dataclass(frozen=True)
class Reader:
    """Reads the inputs in turn. Each row has its input's `source`."""

    inputs: list[Input]
    columns: Columns
    keep_columns: bool = False
    typed_cells: bool = False
    with_parents: bool = False

    @property
    def is_local(self) -> bool:
        return any(each.file.location.is_local for each in self.inputs)

    @property
    def size(self) -> int:
        return sum(each.size for each in self.inputs)

    def batches(self, batch_bytes: int) -> Iterator[Batch]:
        """Records in input order, with roughly `batch_bytes` of text a batch, across files."""
        waiting: list[pa.Table] = []
        endings: list[EndOfInput] = []
        waiting_bytes = 0
        for piece in self._pieces(batch_bytes):
            if isinstance(piece, EndOfInput):
                endings.append(piece)
                continue
            if waiting and piece.schema != waiting[0].schema:
                yield self._batch(waiting, endings)
                waiting, endings, waiting_bytes = [], [], 0
            waiting.append(piece)
            waiting_bytes += piece.nbytes
            if waiting_bytes >= batch_bytes // 2:
                yield self._batch(waiting, endings)
                waiting, endings, waiting_bytes = [], [], 0
        if waiting or endings:
            yield self._batch(waiting, endings)

    def divided(self, count: int) -> list[Reader]:
        """At most `count` readers with about the same number of bytes each."""
        shares: list[list[int]] = [[] for _ in range(count)]
        loads = [(0, share) for share in range(count)]
        for at in sorted(range(len(self.inputs)), key=lambda at: -self.inputs[at].size):
            load, share = loads[0]
            shares[share].append(at)
            heapq.heapreplace(loads, (load + self.inputs[at].size, share))
        return [
            replace(self, inputs=[self.inputs[at] for at in sorted(share)])
            for share in shares
            if share
        ]

    def _pieces(self, batch_bytes: int) -> Iterator[pa.Table | EndOfInput]:
        options = self.keep_columns, self.typed_cells, self.with_parents
        for source, file, done, split, total in self.inputs:
            records, read = 0, ReadAttempt(read_records(file, self.columns, *options, split=split))
            for block in read:
                records += len(block)
                number = pa.repeat(pa.scalar(source, pa.int64()), len(block))
                block = block.append_column("source", number)
                if done:
                    block = block.filter(~done.holds(block["row"].to_numpy()))
                pieces = max(1, round(block["text"].nbytes / batch_bytes))
                rows = max(1, -(-len(block) // pieces))
                yield from (block.slice(start, rows) for start in range(0, len(block), rows))
            fault = str(read.error) if read.error else None
            yield EndOfInput(source, None if fault else total or records, read.notices, fault)

    def _batch(self, pieces: list[pa.Table], endings: list[EndOfInput]) -> Batch:
        if not pieces:
            added = [("parent", pa.string())] * self.with_parents + [("source", pa.int64())]
            pieces = [pa.schema([*RECORD_SCHEMA, *added]).empty_table()]
        rows = pieces[0] if len(pieces) == 1 else pa.concat_tables(pieces).combine_chunks()
        return Batch(rows, endings)
