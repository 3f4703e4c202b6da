"""The formats that a single result file can have."""

from collections.abc import Callable, Iterable
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from masm_ray.records.writers import delimited, json_lines, parquet, workbook


class Writer(NamedTuple):
    write: Callable[[BinaryIO, pa.Schema, Iterable[pa.Table]], None]
    max_rows: int | None = None


WRITERS = {
    ".csv": Writer(delimited.write),
    ".jsonl": Writer(json_lines.write),
    ".parquet": Writer(parquet.write),
    ".xlsx": Writer(workbook.write, workbook.MAX_ROWS),
}
