"""The formats that Arrow writes, which keep every column's type."""

from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa

SUFFIX = ".masm-arrow"


def write_parquet(stream: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(stream, schema) as writer:
        for table in tables:
            writer.write_table(table)


def write_stream(stream: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """An Arrow stream keeps a workbook's cells, for a program that will write them out again."""
    with pa.ipc.new_stream(stream, schema) as writer:
        for table in tables:
            writer.write_table(table)
