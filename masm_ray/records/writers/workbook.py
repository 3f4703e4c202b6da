"""An Excel workbook in which a cell keeps its type and format, and text is never a formula."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import repeat
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.records.cells import column_as_text, is_blank
from masm_ray.records.typed_cells import BUILT_IN, ID_CELLS, column_as_cells
from masm_ray.storage.drafts import scratch_folder

MAX_ROWS = 1_048_575  # Below the header.
_MAX_CELL_UNITS = 32_767  # Of UTF-16.
_CUT_MARK = " [cut: too long for an Excel cell]"
_BOOLEANS = {"TRUE": True, "FALSE": False}


def write(stream: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    import xlsxwriter

    names = [name for name in schema.names if name != ID_CELLS]
    with scratch_folder() as scratch:
        options = {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True}
        workbook = xlsxwriter.Workbook(stream, options)
        sheet = workbook.add_worksheet("results")
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, max(len(names) - 1, 0), 20)
        bold = workbook.add_format({"bold": True})

        @cache
        def style_of(code: str) -> Any:
            number = code.removeprefix(BUILT_IN)
            is_built_in = number != code and number.isdecimal()
            return workbook.add_format({"num_format": int(number) if is_built_in else code})

        def write_text(row: int, index: int, text: str, style: Any) -> None:
            if text.startswith("<r>") and text.endswith("</r>"):
                # XlsxWriter would take such a text for its own markup and not escape it.
                pieces = (text[0], text[1], text[2:], *filter(None, [style]))
                sheet.write_rich_string(row, index, *pieces)
            else:
                sheet.write_string(row, index, text, style)

        for index, name in enumerate(names):
            write_text(0, index, name, bold)
        rows = (cells for table in tables for cells in _rows(table, names))
        for row, cells in enumerate(rows, 1):
            for index, (value, code) in enumerate(cells):
                style = style_of(code) if code else None
                if isinstance(value, str):
                    if value:
                        write_text(row, index, _truncated(value), style)
                elif isinstance(value, float):
                    sheet.write_number(row, index, value, style)
                elif isinstance(value, bool):
                    sheet.write_boolean(row, index, value, style)
        workbook.close()


def _rows(table: pa.Table, names: list[str]) -> Iterator[tuple[tuple[Any, str | None], ...]]:
    columns = {name: column_as_cells(table[name]) for name in names}
    if ID_CELLS in table.column_names:
        # A record that has no id of its own was given one.
        own = table[ID_CELLS]
        has_own = pc.invert(is_blank(column_as_text(own)))
        heading = names[0]  # the id's, in any language
        columns[heading] = pc.if_else(has_own, own, columns[heading])
    return zip(*map(_values_and_formats, columns.values()), strict=True)


def _values_and_formats(cells: pa.ChunkedArray) -> Iterator[tuple[Any, str | None]]:
    """An error such as #N/A is written as text: XlsxWriter has errors only as formulas."""
    text, number, code, constant = cells.flatten()
    if number.null_count == 0:
        values = number.to_pylist()
    else:
        values = text.to_pylist()
        if number.null_count < len(cells):
            values = [
                x if n is None else n for x, n in zip(values, number.to_pylist(), strict=True)
            ]
    if constant.null_count < len(cells):
        pairs = zip(values, constant.to_pylist(), strict=True)
        values = [_BOOLEANS.get(name, name) if name else value for value, name in pairs]
    codes = code.to_pylist() if code.null_count < len(cells) else repeat(None)
    return zip(values, codes, strict=False)


def _truncated(text: str) -> str:
    if len(text) <= _MAX_CELL_UNITS // 2 or len(text.encode("utf-16-le")) <= 2 * _MAX_CELL_UNITS:
        return text
    kept = text.encode("utf-16-le")[: 2 * (_MAX_CELL_UNITS - len(_CUT_MARK))]
    return kept.decode("utf-16-le", "ignore") + _CUT_MARK
