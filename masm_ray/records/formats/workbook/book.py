"""Opening a workbook within the limits. Its content, and not its name, gives its format."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from xml.parsers.expat import ExpatError

from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records import limits
from masm_ray.records.formats.open_xml import DAMAGE_ERRORS
from masm_ray.records.formats.workbook.ods import OdsContent
from masm_ray.records.formats.workbook.sheet import IsWanted, Merge, SetFormat, Sheet
from masm_ray.records.formats.workbook.xls import XlsFormats
from masm_ray.records.formats.workbook.xlsx import XlsxFormats, column_number
from masm_ray.records.source import Source

_DAMAGE_ERRORS = (*DAMAGE_ERRORS, ExpatError, OSError, OverflowError)
_XLS_MAGIC = b"\xd0\xcf\x11\xe0"  # The other formats are zip archives.
_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')


@contextmanager
def open_book(source: Source) -> Iterator[Book]:
    from python_calamine import CalamineError

    if source.file.size > limits.MAX_WORKBOOK_BYTES:
        raise _too_large(source)
    content = source.file.location.read_bytes()
    try:
        yield Book(content, source)
    except BaseException as error:
        # A panic in calamine is no Exception, and its class cannot be imported.
        if (
            isinstance(error, (CalamineError, *_DAMAGE_ERRORS))
            or type(error).__name__ == "PanicException"
        ):
            if "limit exceeded" in str(error):
                raise _too_many_cells(source) from None
            raise MasmError(
                f"{source} is damaged, has a password or is not a workbook. If a spreadsheet opens "
                "it, save it from there as .xlsx with no password."
            ) from None
        raise


class Book:
    def __init__(self, content: bytes, source: Source) -> None:
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        self._content, self._source = content, source
        self._archive = (
            None if content.startswith(_XLS_MAGIC) else zipfile.ZipFile(io.BytesIO(content))
        )
        self._ods: OdsContent | None = None
        self._check_size()
        self._workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [s for s in self._workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        if not self._workbook.sheet_names:
            raise ValueError("A workbook has at least one sheet.")
        self.visible = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]
        self.hidden = [s.name for s in sheets if s.visible != SheetVisibleEnum.Visible]
        self._cached: dict[str, Sheet] = {}
        self._cached_cells = 0

    def sheet(self, name: str) -> Sheet:
        """Parsed sheets are cached, for as long as together they are within `MAX_SHEET_CELLS`."""
        if name in self._cached:
            return self._cached[name]
        cells = self._workbook.get_sheet_by_name(name, load_merged_cells=not self._ods)
        if cells.height * cells.width > limits.MAX_SHEET_CELLS:
            raise _too_many_cells(self._source)
        if self._ods:
            merges = self._ods.merges[name]
        else:
            ranges = cells.merged_cell_ranges
            merges = [Merge(top, end, left) for (top, left), (end, _) in ranges if end > top]
        sheet = Sheet(name, cells, merges)
        self._cached_cells += cells.height * cells.width
        if self._cached_cells <= limits.MAX_SHEET_CELLS:
            self._cached[name] = sheet
        return sheet

    def find_formats(self, sheet: str, wanted: IsWanted, found: SetFormat) -> None:
        """Calamine gives no number formats, so the file is read a second time for them."""
        try:
            self._formats.find(sheet, wanted, found)
        except _DAMAGE_ERRORS:
            give_notice(
                f"The number formats in sheet '{sheet}' of {self._source} are damaged, so its "
                "numbers may lack their leading zeros."
            )

    @cached_property
    def _formats(self) -> OdsContent | XlsxFormats | XlsFormats:
        if self._archive:
            return self._ods or XlsxFormats(self._archive)
        return XlsFormats(self._content)

    def _check_size(self) -> None:
        """Calamine holds a sheet's whole rectangle in memory, and aborts if it cannot."""
        if not (archive := self._archive):
            return
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked <= limits.MAX_WORKBOOK_BYTES and "content.xml" in archive.namelist():
            self._ods = OdsContent(archive)
            unpacked += self._ods.repeated_bytes
            if self._ods.cells > limits.MAX_SHEET_CELLS:
                raise _too_many_cells(self._source)
        if unpacked > limits.MAX_WORKBOOK_BYTES:
            raise _too_large(self._source)
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = _LAST_CELL.search(member.read(4096))
            if corner:
                letters, row = corner[1].decode(), int(corner[2])
                if (column_number(letters) + 1) * row > limits.MAX_SHEET_CELLS:
                    raise _too_many_cells(
                        self._source, f"has a sheet that reaches cell {letters}{row},"
                    )


def _too_large(source: Source) -> MasmError:
    return MasmError(
        f"{source} unpacks to over the limit of {limits.MAX_WORKBOOK_BYTES >> 20:,} MB for a "
        "workbook, so save it as CSV."
    )


def _too_many_cells(source: Source, how: str = "is") -> MasmError:
    return MasmError(
        f"{source} {how} over the limit of {limits.MAX_SHEET_CELLS:,} cells, so delete its unused "
        "rows and columns."
    )
