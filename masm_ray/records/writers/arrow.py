"""An Arrow stream, which keeps a workbook's cells for a program that will write them out again."""

from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa

SUFFIX = ".masm-arrow"


def write(stream: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    with pa.ipc.new_stream(stream, schema) as writer:
        for table in tables:
            writer.write_table(table)
