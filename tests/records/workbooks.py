"""Small workbooks for tests."""

import io
import zipfile

import xlsxwriter

from masm_ray.notices import divert_notices
from masm_ray.records import Columns, find_record_files, read_records


def xlsx(sheets, hidden=(), merges=(), **options):
    """A cell is a value, or a value and its number format. `merges` are of the first sheet."""
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"strings_to_formulas": False, **options}) as workbook:
        for number, (name, rows) in enumerate(sheets.items()):
            sheet = workbook.add_worksheet(name)
            if name in hidden:
                sheet.hide()
            for cells in merges if number == 0 else ():
                sheet.merge_range(cells, "")
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    value, code = cell if isinstance(cell, tuple) else (cell, None)
                    style = workbook.add_format({"num_format": code}) if code else None
                    sheet.write(row, column, value, style)
    return stream.getvalue()


def ods(rows):
    """One sheet, from the XML of its rows."""
    names = (f'xmlns:{x}="urn:oasis:names:tc:opendocument:xmlns:{x}:1.0"' for x in _ODS_NAMES)
    content = (
        f"<office:document-content {' '.join(names)}><office:body><office:spreadsheet>"
        f'<table:table table:name="Jan">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    return _zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": content,
        }
    )


_ODS_NAMES = ("office", "table", "text")


def with_part_changed(content, part, change):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    changed = change(parts[part].decode()).encode()
    assert changed != parts[part]
    return _zipped(parts | {part: changed})


def _zipped(parts):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return stream.getvalue()


def blocks(path, notices, keep=False):
    (file,) = find_record_files(path)
    return divert_notices(read_records(file, Columns(), keep), notices.append)
