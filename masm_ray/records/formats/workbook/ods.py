"""The size, merges and number formats of an OpenDocument spreadsheet, which calamine omits."""

import re
import sys
from collections import defaultdict
from itertools import product
from xml.parsers import expat
from zipfile import ZipFile

from masm_ray.records.formats.workbook.sheet import IsWanted, Merge, SetFormat
from masm_ray.records.limits import MAX_COLUMNS

# Calamine too knows the elements by their usual prefixes.
_CELLS = ("table:table-cell", "table:covered-table-cell")
_NOT_IN_A_SERIAL = re.compile(r"[.,'’\xa0\u202f]")  # Marks of decimals and thousands.


class OdsContent:
    """A row or a cell may have a repeat count of a million, and calamine expands them all.

    It does so for all sheets at once, so `cells` and `repeated_bytes` count the whole file.
    """

    def __init__(self, archive: ZipFile) -> None:
        self.cells = self.repeated_bytes = 0
        self.merges: dict[str, list[Merge]] = defaultdict(list)
        self._formats: dict[str, list[tuple[range, range, str]]] = defaultdict(list)
        self._sheet, self._depth = "", 0
        self._rows = self._columns = range(0)
        self._height = self._width = 0
        self._cell: dict[str, str] = {}
        self._shown: list[str] = []
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._shown.append
        with archive.open("content.xml") as content:
            parser.ParseFile(content)

    def find(self, sheet: str, wanted: IsWanted, found: SetFormat) -> None:
        for rows, columns, code in self._formats[sheet]:
            if wanted(code):
                for row, column in product(rows, columns):
                    found(row, column, code)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self._depth += 1
            if self._depth == 1:
                self._sheet, self._rows = attributes.get("table:name", ""), range(0)
                self._height = self._width = 0
        elif self._depth != 1:
            return
        elif tag in _CELLS:
            self._columns = _next(self._columns, attributes.get("table:number-columns-repeated"))
            self._cell = attributes
            self._shown.clear()
        elif tag == "table:table-row":
            self._rows = _next(self._rows, attributes.get("table:number-rows-repeated"))
            self._columns = range(0)
        elif tag == "text:s":  # A run of spaces.
            spaces = max(int(attributes.get("text:c", 1)), 0)
            self.repeated_bytes += spaces * len(self._rows) * len(self._columns)
            self._shown.append(" ")

    def _end(self, tag: str) -> None:
        if tag == "table:table":
            self._depth -= 1
            if not self._depth:
                self.cells += self._height * self._width
        elif tag == "office:annotation":
            self._shown.clear()
        elif tag in _CELLS and self._depth == 1:
            self._end_cell(self._cell, self._rows, self._columns)

    def _end_cell(self, cell: dict[str, str], rows: range, columns: range) -> None:
        if not (self._shown or any(key.startswith(("office:", "table:formula")) for key in cell)):
            return
        shown = "".join(self._shown)
        self._height, self._width = rows.stop, max(self._width, columns.stop)
        if copies := len(rows) * len(columns) - 1:
            self.repeated_bytes += copies * len("".join([shown, *cell.values()]).encode())
        if (span := int(cell.get("table:number-rows-spanned", 1))) > 1:
            merges = (Merge(rows[-1], rows[-1] + span - 1, x) for x in columns[:MAX_COLUMNS])
            self.merges[self._sheet].extend(merges)
        if "office:value" in cell and (code := _format_that_shows(cell, shown.strip())):
            self._formats[self._sheet].append((rows, columns, sys.intern(code)))


def _next(indices: range, repeats: str | None) -> range:
    return range(indices.stop, indices.stop + max(int(repeats or 1), 1))


def _format_that_shows(cell: dict[str, str], shown: str) -> str | None:
    """Excel's code for a percentage, a sum of money or a serial number, from how it is shown."""
    kind, value = cell.get("office:value-type"), cell["office:value"]
    if kind == "percentage":
        decimals = re.search(r"[.,](\d+)\s*%", shown)
        return f"0.{'0' * len(decimals[1])}%" if decimals else "0%"
    if kind == "currency":
        return f'#,##0.00 "{cell.get("office:currency", "")}"'
    digits = re.sub(r"\D", "", shown)
    is_serial = digits.lstrip("0") == value.lstrip("0") and not _NOT_IN_A_SERIAL.search(shown)
    if not is_serial or shown == value:
        return None
    return "".join("0" if x.isdigit() else f"\\{x}" for x in shown)
