"""The formats that a single result file can have."""

from collections.abc import Callable, Iterable
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from masm_ray.records.writers import arrow, delimited, json_lines, workbook


class Writer(NamedTuple):
    """Unless it `keeps_cells`, a writer is given a workbook's cells as text."""

    write: Callable[[BinaryIO, pa.Schema, Iterable[pa.Table]], None]
    max_rows: int | None = None
    keeps_cells: bool = False


WRITERS = {
    ".csv": Writer(delimited.write),
    ".jsonl": Writer(json_lines.write),
    ".parquet": Writer(arrow.write_parquet),
    ".xlsx": Writer(workbook.write, workbook.MAX_ROWS, keeps_cells=True),
}
# The Arrow stream is for internal use, so messages do not list it.
ALL_WRITERS = WRITERS | {arrow.SUFFIX: Writer(arrow.write_stream, keeps_cells=True)}
