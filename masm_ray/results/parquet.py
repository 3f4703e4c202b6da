"""Reading and writing a part: one Parquet file of results."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from masm_ray.errors import MasmError
from masm_ray.storage import Location


class DamagedPartError(MasmError):
    pass


def read_part(location: Location, columns: list[str] | None = None) -> pa.Table:
    with open_part(location) as file:
        return file.read(columns, use_threads=False)


@contextmanager
def open_part(
    location: Location, as_dictionaries: list[str] | None = None
) -> Iterator[pq.ParquetFile]:
    with _reporting_damage(location):
        content = pa.BufferReader(location.read_bytes())
        yield pq.ParquetFile(
            content, read_dictionary=as_dictionaries, page_checksum_verification=True
        )


@contextmanager
def open_part_in_place(location: Location) -> Iterator[pq.ParquetFile]:
    """Unlike `open_part`, it fetches only the footer and the columns that are then read."""
    with _reporting_damage(location), location.open_input(read_ahead=False) as stream:
        # To buffer, Arrow would call the stream from threads of its own, which can hang at exit.
        yield pq.ParquetFile(stream, pre_buffer=False, page_checksum_verification=True)


@contextmanager
def _reporting_damage(location: Location) -> Iterator[None]:
    try:
        yield
    except pa.ArrowException, OSError:
        raise DamagedPartError(
            f"The results in {location} are damaged: restore that file from a backup, or move it "
            "out of the folder."
        ) from None


def write_part(location: Location, rows: pa.Table, **parquet_options: Any) -> int:
    """Returns the size of the file."""
    content = pa.BufferOutputStream()
    pq.write_table(rows, content, **parquet_options)
    with location.open_output() as output:
        output.write(data := content.getvalue())
    return len(data)
