"""Excel and OpenDocument workbooks: every visible sheet of records, in order."""

from collections.abc import Iterator

from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records.formats.workbook.book import Book, open_book
from masm_ray.records.formats.workbook.other_sheets import holds_records
from masm_ray.records.formats.workbook.table import Layout, blocks_of, layout_of
from masm_ray.records.source import Block, MissingColumnError, Source


def read(source: Source) -> Iterator[Block]:
    with open_book(source) as book:
        for layout in _sheets_to_read(book, source):
            yield from blocks_of(book, layout, source)


def _sheets_to_read(book: Book, source: Source) -> list[Layout]:
    """Every sheet is checked before any is read, so that a refused file gives no records."""
    layouts = list(filter(None, (layout_of(book.sheet(name), source) for name in book.visible)))
    tables = [layout for layout in layouts if not layout.missing]
    others = [layout for layout in layouts if layout.missing]
    if others and not tables:
        try:
            header = max(layout.header for layout in others)
            source.check_columns(header.names, header.is_sure)
        except MissingColumnError as error:
            hidden = f" Or unhide its {_listed(book.hidden)}." if book.hidden else ""
            raise MissingColumnError(f"{error}{hidden}", error.column, error.found) from None
    for layout in tables:
        source.check_width(len(layout.header.names))
    if unread := [other for other in others if holds_records(other, tables, source)]:
        # Not a MissingColumnError: a retry without that column would misread the sheets with it.
        column = unread[0].missing[0]
        names = _listed([other.sheet for other in unread if column in other.missing])
        raise MasmError(
            f"{source} seems to have records with no column '{column}' in {names}. Name the "
            f"column in a header row as sheet '{tables[0].sheet}' does, or hide a sheet to leave "
            "it out."
        )
    if others:
        names = _listed([other.sheet for other in others])
        give_notice(f"Passed over {names} of {source}, taken for notes, totals or lists.")
    if book.hidden:
        give_notice(f"Passed over the hidden {_listed(book.hidden)} of {source}.")
    return tables


def _listed(sheets: list[str]) -> str:
    return ("sheet " if len(sheets) == 1 else "sheets ") + ", ".join(f"'{x}'" for x in sheets)
