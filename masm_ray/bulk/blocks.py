"""Batches as blocks of one schema, which Ray Data may join and cut as it sees fit.

Two things in a batch have no such schema: its endings, and the input's own columns, which differ
from file to file. They travel in the `attachment` of its first row.
"""

import json
from collections import deque
from collections.abc import Iterable, Iterator

import pyarrow as pa

from masm_ray.bulk.batches import Batch, EndOfInput
from masm_ray.records.reader import KEPT_PREFIX

_ATTACHMENT = "attachment"


def as_block(batch: Batch) -> pa.Table:
    own = [name for name in batch.rows.column_names if name.startswith(KEPT_PREFIX)]
    rows, content = batch.rows.drop_columns(own), None
    if own or batch.endings:
        attached = batch.rows.select(own)
        attached = attached.replace_schema_metadata({"endings": json.dumps(batch.endings)})
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), attached.schema) as writer:
            writer.write_table(attached)
        content = sink.getvalue().to_pybytes()
    if not len(rows):  # A row of nulls carries the endings.
        rows = pa.Table.from_pylist([{}], rows.schema)
    cells = pa.array([content], pa.large_binary()), pa.nulls(len(rows) - 1, pa.large_binary())
    return rows.append_column(_ATTACHMENT, pa.concat_arrays(cells))


def as_batches(blocks: Iterable[pa.Table]) -> Iterator[Batch]:
    """If the input's own columns were attached, the blocks must come in input order."""
    own: deque[pa.Table] = deque()
    for block in blocks:
        endings = []
        for cell in block[_ATTACHMENT].drop_null():
            attached = pa.ipc.open_stream(cell.as_buffer()).read_all()
            endings += [
                EndOfInput(*each) for each in json.loads(attached.schema.metadata[b"endings"])
            ]
            if attached.num_columns:
                own.append(attached)
        rows = block.drop_columns(_ATTACHMENT)
        if rows["source"].null_count:
            rows = rows.filter(rows["source"].is_valid())
        while own and len(rows):
            columns = own.popleft()
            count = min(len(columns), len(rows))
            if count < len(columns):
                own.appendleft(columns[count:])
            joined, rows = rows[:count], rows[count:]
            for name in columns.column_names:
                joined = joined.append_column(name, columns[name][:count])
            yield Batch(joined, [])
        yield Batch(rows, endings)
