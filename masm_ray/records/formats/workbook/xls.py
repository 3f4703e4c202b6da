"""The number format of each cell of an xls workbook."""

import io
from typing import Any

from masm_ray.records.formats.workbook.sheet import IsWanted, SetFormat
from masm_ray.records.typed_cells import BUILT_IN


class XlsFormats:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._book: Any = None

    def find(self, sheet: str, wanted: IsWanted, found: SetFormat) -> None:
        try:
            self._find(sheet, wanted, found)
        except Exception as error:  # On a damaged file, xlrd raises errors of any kind.
            raise ValueError("The formats cannot be read.") from error

    def _find(self, sheet: str, wanted: IsWanted, found: SetFormat) -> None:
        import xlrd

        book = self._book = self._book or xlrd.open_workbook(
            file_contents=self._content,
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
            logfile=io.StringIO(),
        )
        styles = {}
        for style, entry in enumerate(book.xf_list):
            code = book.format_map[entry.format_key].format_str
            # A built-in date format follows the reader's locale, which xlrd's code for it does not.
            if code == xlrd.formatting.std_format_strings.get(entry.format_key):
                code = f"{BUILT_IN}{entry.format_key}"
            if wanted(code):
                styles[style] = code
        if styles:
            cells = book.sheet_by_name(sheet)
            for row in range(cells.nrows):
                for column in range(cells.row_len(row)):
                    if code := styles.get(cells.cell_xf_index(row, column)):
                        found(row, column, code)
            book.unload_sheet(sheet)
