"""Results as one file, which is written atomically."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.records.cells import CELL, column_as_text
from masm_ray.records.typed_cells import ID_CELLS, column_as_cells
from masm_ray.records.writers import ALL_WRITERS, WRITERS, Writer
from masm_ray.storage import Location, Pattern
from masm_ray.storage.local import explain_os_errors


def is_result_file(where: Pattern) -> bool:
    """Whether the name asks for a single file, as opposed to a folder."""
    return Location.of(where).name.lower().endswith(tuple(ALL_WRITERS))


def keeps_cells(location: Location) -> bool:
    """Whether it is a result file that keeps the types and formats of a workbook's cells."""
    return is_result_file(location) and _writer_for(location).keeps_cells


def _writer_for(location: Location) -> Writer:
    return ALL_WRITERS["." + location.name.lower().rpartition(".")[2]]


@contextmanager
def open_result_file(where: Pattern, even_if_empty: bool = True) -> Iterator[ResultFile]:
    """Collect tables with `.write(table)`, and write the file when the block succeeds."""
    location = Location.of(where)
    if not is_result_file(location):
        raise MasmError(f"{location} must end in one of {', '.join(WRITERS)}.")
    writer = _writer_for(location)
    folder = str(location.parent) if location.is_local else None
    with explain_os_errors("write", str(location)):
        if folder:
            os.makedirs(folder, exist_ok=True)
        spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    try:
        results = ResultFile(location, writer, spool)
        yield results
        if even_if_empty or results.rows:
            with location.open_output() as stream, explain_os_errors("write", str(location)):
                writer.write(stream, results.schema, results.tables())
    finally:
        with suppress(OSError):  # On a full disk, closing fails as the write before it did.
            spool.close()


class ResultFile:
    """Tables may differ in their columns: the file gets them all, as text where types differ.

    A header can only be written once all tables are known, so they wait in a temporary file.
    """

    def __init__(self, location: Location, writer: Writer, spool: IO[bytes]) -> None:
        self._location = location
        self._writer = writer
        self._spool = spool
        self._sizes: list[int] = []
        self._left_out: pc.Expression | None = None
        self.rows = 0
        self.schema = pa.schema([])

    def write(self, table: pa.Table) -> None:
        self.rows += len(table)
        if self._writer.max_rows is not None and self.rows > self._writer.max_rows:
            raise MasmError(
                f"{self._location} cannot hold more than {self._writer.max_rows:,} records, so "
                "write to .csv or .parquet."
            )
        if not self._writer.keeps_cells:
            table = _without_cells(table)
        self.schema = _merged(self.schema, table.schema)
        start = self._spool.tell()
        with (
            explain_os_errors("write", str(self._location)),
            pa.ipc.new_stream(self._spool, table.schema) as stream,
        ):
            stream.write_table(table)
        self._sizes.append(self._spool.tell() - start)

    def leave_out(self, rows: pc.Expression) -> None:
        """Leave the rows that match out of the file, even though they were already written."""
        self._left_out = rows

    def tables(self) -> Iterator[pa.Table]:
        self._spool.seek(0)
        for size in self._sizes:
            table = pa.ipc.open_stream(self._spool.read(size)).read_all()
            if self._left_out is not None:
                table = table.filter(~self._left_out)
            if len(table):
                yield pa.table([_column(table, field) for field in self.schema], schema=self.schema)


def _without_cells(table: pa.Table) -> pa.Table:
    for index, field in enumerate(table.schema):
        if field.type == CELL:
            table = table.set_column(index, field.name, column_as_text(table.column(index)))
    return table.drop_columns(ID_CELLS) if ID_CELLS in table.column_names else table


def _merged(known: pa.Schema, new: pa.Schema) -> pa.Schema:
    """A new column goes before the known one that follows it, so results stay at the right."""
    index = len(known)
    for field in reversed(list(new)):
        found = known.get_field_index(field.name)
        if found < 0:
            known = known.insert(index, pa.field(field.name, field.type))
            continue
        index = found
        if pa.types.is_null(known[index].type):
            known = known.set(index, pa.field(field.name, field.type))
        elif field.type not in (known[index].type, pa.null()):
            either = CELL if CELL in (field.type, known[index].type) else pa.string()
            known = known.set(index, pa.field(field.name, either))
    return known


def _column(table: pa.Table, field: pa.Field) -> pa.ChunkedArray:
    if field.name not in table.column_names or pa.types.is_null(table[field.name].type):
        return pa.chunked_array([pa.nulls(len(table), field.type)])
    column = table[field.name]
    if column.type == field.type:
        return column
    return column_as_cells(column) if field.type == CELL else column_as_text(column)
