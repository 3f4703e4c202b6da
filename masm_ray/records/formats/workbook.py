"""Excel workbooks: every sheet that has the required columns, in order."""

import itertools
import zipfile
from collections.abc import Iterator

from masm_ray.errors import MasmError
from masm_ray.records import limits
from masm_ray.records.cells import value_as_text
from masm_ray.records.formats.grid import Row, block_of_rows, find_header, without_empty_rows
from masm_ray.records.source import Block, Source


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
                unpacked = sum(member.file_size for member in archive.infolist())
            if unpacked > limits.MAX_WORKBOOK_BYTES:
                raise MasmError(
                    f"{source} unpacks to over the limit of {limits.MAX_WORKBOOK_BYTES >> 20:,} MB "
                    "for a workbook, so save it as CSV."
                )
            stream.seek(0)
            workbook = CalamineWorkbook.from_filelike(stream)
            for name in workbook.sheet_names:
                sheet = workbook.get_sheet_by_name(name)
                if sheet.height:
                    yield (
                        Row(line, [value_as_text(cell) or "" for cell in cells])
                        for line, cells in enumerate(sheet.iter_rows(), 1)
                    )
        except (zipfile.BadZipFile, CalamineError):
            raise MasmError(
                f"{source} is damaged, has a password or is not an xlsx workbook."
            ) from None


def _batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(map(len, row.cells)) + 32 * len(row.cells)
        if size >= limits.BLOCK_BYTES:
            yield batch
            batch, size = [], 0
    yield batch
