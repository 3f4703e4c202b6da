"""Parquet, read a few rows at a time however large its row groups are."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.records import limits
from masm_ray.records.cells import flatten_structs
from masm_ray.records.source import Block, Source

_FIRST_BATCH_ROWS = 64
_MAX_BATCH_ROWS = 1024


def read(source: Source) -> Iterator[Block]:
    line = 1
    try:
        for table in _tables(source):
            table.validate(full=True)
            yield Block.of(flatten_structs(table), np.arange(line, line + len(table)))
            line += len(table)
    except (pa.ArrowException, OSError, UnicodeError):
        raise MasmError(f"{source} is damaged, or is not a Parquet file.") from None


def _tables(source: Source) -> Iterator[pa.Table]:
    import pyarrow.parquet as pq

    with source.file.location.open_input() as stream:
        # By default Arrow would fetch whole row groups ahead of the reader.
        file = pq.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20)
        leaves = {
            field.name: flatten_structs(pa.schema([field]).empty_table()).column_names
            for field in file.schema_arrow
        }
        source.check_columns([name for names in leaves.values() for name in names])
        needed = [top for top, names in leaves.items() if any(map(source.needs, names))]

        def batches(rows: int) -> Iterator[pa.RecordBatch]:
            yield from file.iter_batches(rows, columns=needed, use_threads=False)

        # The sizes in the metadata are no guide: they count a repeated text once.
        first = next(batches(_FIRST_BATCH_ROWS), None)
        if first is None:
            return
        fitting = limits.BLOCK_BYTES * len(first) // max(first.nbytes, 1)
        pending, size = [], 0
        for batch in batches(min(max(fitting // 4, 1), _MAX_BATCH_ROWS)):
            pending.append(batch)
            size += batch.nbytes
            if size >= limits.BLOCK_BYTES:
                yield pa.Table.from_batches(pending).combine_chunks()
                pending, size = [], 0
        if pending:
            yield pa.Table.from_batches(pending).combine_chunks()
