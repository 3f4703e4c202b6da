"""An Excel workbook in which text is always text, never a formula, link or number."""

import tempfile
from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.records.cells import column_as_text

MAX_ROWS = 1_048_575  # Below the header.
_MAX_CELL_UNITS = 32_767  # Of UTF-16.
_CUT_MARK = " [cut: too long for an Excel cell]"
_MAX_EXACT_NUMBER = 1e15  # Excel keeps 15 digits.


def write(stream: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    import xlsxwriter

    with tempfile.TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        workbook = xlsxwriter.Workbook(stream, options)
        sheet = workbook.add_worksheet("results")
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, max(len(schema) - 1, 0), 20)
        bold = workbook.add_format({"bold": True})

        def write_text(row: int, place: int, text: str, *style: object) -> None:
            if text.startswith("<r>") and text.endswith("</r>"):
                # XlsxWriter would take such a text for its own markup and not escape it.
                sheet.write_rich_string(row, place, text[0], text[1], text[2:], *style)
            else:
                sheet.write_string(row, place, text, *style)

        for place, name in enumerate(schema.names):
            write_text(0, place, name, bold)
        rows = (cells for t in tables for cells in zip(*map(_cells, t.columns), strict=True))
        for row, cells in enumerate(rows, 1):
            for place, cell in enumerate(cells):
                if isinstance(cell, float):
                    sheet.write_number(row, place, cell)
                elif cell:
                    write_text(row, place, _fitted(cell))
        workbook.close()


def _cells(column: pa.ChunkedArray) -> list[str | float | None]:
    text = column_as_text(column)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        numbers = text.cast(pa.float64())  # By way of text, float32 0.9 stays 0.9.
        if (pc.max(pc.abs(numbers)).as_py() or 0) < _MAX_EXACT_NUMBER:
            return list(numbers.to_pylist())
    return list(text.to_pylist())


def _fitted(text: str) -> str:
    if len(text) <= _MAX_CELL_UNITS // 2 or len(text.encode("utf-16-le")) <= 2 * _MAX_CELL_UNITS:
        return text
    kept = text.encode("utf-16-le")[: 2 * (_MAX_CELL_UNITS - len(_CUT_MARK))]
    return kept.decode("utf-16-le", "ignore") + _CUT_MARK
