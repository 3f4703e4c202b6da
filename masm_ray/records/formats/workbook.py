"""Excel workbooks: every sheet that has the required columns, in order."""

import itertools
import re
import zipfile
import zlib
from collections.abc import Iterator

from masm_ray.errors import MasmError
from masm_ray.records import limits
from masm_ray.records.cells import value_as_text
from masm_ray.records.formats.grid import Row, block_of_rows, find_header, without_empty_rows
from masm_ray.records.source import Block, Source

SUFFIXES = (".xlsx",)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, RuntimeError)
_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')


def read(source: Source) -> Iterator[Block]:
    other_sheets = []
    found = False
    for rows in _sheets(source):
        top = list(itertools.islice(rows, limits.MAX_TITLE_ROWS + 1))
        header = find_header(top, source)
        if header is None:
            continue
        if any(source.find(name, header.names) is None for name in source.required):
            other_sheets.append(header)
            continue
        found = True
        source.check_width(len(header.names))
        for batch in _batches(itertools.chain(top[header.place + 1 :], rows)):
            yield without_empty_rows(block_of_rows(batch, header.names))
    if other_sheets and not found:
        source.check_columns(max(other_sheets).names)


def _sheets(source: Source) -> Iterator[Iterator[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    with source.file.location.open_input() as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                _check_size(archive, source)
            stream.seek(0)
            workbook = CalamineWorkbook.from_filelike(stream)
            for name in workbook.sheet_names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                if sheet.height:
                    yield (
                        Row(line, [value_as_text(cell) or "" for cell in cells])
                        for line, cells in enumerate(sheet.iter_rows(), 1)
                    )
        except (CalamineError, *_ZIP_ERRORS):
            raise MasmError(
                f"{source} is damaged, has a password or is not an xlsx workbook."
            ) from None


def _check_size(archive: zipfile.ZipFile, source: Source) -> None:
    """Calamine holds a sheet's whole rectangle in memory, and aborts the process if it cannot."""
    if sum(member.file_size for member in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
        raise MasmError(
            f"{source} unpacks to over the limit of {limits.MAX_WORKBOOK_BYTES >> 20:,} MB for a "
            "workbook, so save it as CSV."
        )
    for name in archive.namelist():
        with archive.open(name) as member:
            corner = _LAST_CELL.search(member.read(4096))
        if corner:
            width = sum((code - ord("@")) * 26**i for i, code in enumerate(reversed(corner[1])))
            if width * int(corner[2]) > limits.MAX_SHEET_CELLS:
                raise MasmError(
                    f"{source} has a sheet that reaches cell {(corner[1] + corner[2]).decode()}, "
                    f"over the limit of {limits.MAX_SHEET_CELLS:,} cells, so delete its unused "
                    "rows and columns."
                )


def _batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(map(len, row.cells)) + 32 * len(row.cells)
        if size >= limits.BLOCK_BYTES:
            yield batch
            batch, size = [], 0
    yield batch
