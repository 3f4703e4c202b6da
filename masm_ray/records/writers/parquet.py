"""Parquet, with every column's type kept."""

from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa


def write(stream: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(stream, schema) as writer:
        for table in tables:
            writer.write_table(table)
