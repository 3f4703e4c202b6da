"""A worksheet as a table: its header, and the records below it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from masm_ray.notices import give_notice
from masm_ray.records import limits
from masm_ray.records.cells import value_as_text
from masm_ray.records.formats.grid import Header, Row, find_header
from masm_ray.records.formats.workbook.book import Book
from masm_ray.records.formats.workbook.number_formats import NumberFormats, padded
from masm_ray.records.formats.workbook.sheet import Sheet, is_empty
from masm_ray.records.source import Block, Source, name_key
from masm_ray.records.typed_cells import cells_of_values, is_error

_Rows = Iterator[tuple[int, list[Any]]]
_SAMPLE_CELLS = 5_000


class Layout(NamedTuple):
    """`missing` lists the required columns that the sheet lacks. `sample` is its first rows."""

    sheet: str
    header: Header
    first_row: int
    missing: list[str]
    sample: list[Row]


def layout_of(sheet: Sheet, source: Source) -> Layout | None:
    """None for an empty sheet."""
    rows = ((row, cells) for row, cells in sheet.rows() if not is_empty(cells))
    count = max(_SAMPLE_CELLS // max(sheet.cells.width, 1), limits.MAX_TITLE_ROWS + 1)
    sample = [Row(row + 1, _texts(cells)) for row, cells in islice(rows, count)]
    top = {row.line - 1: row.cells.copy() for row in sample[: limits.MAX_TITLE_ROWS + 1]}
    # In a header of two rows, a name that is merged down stands in both.
    merges = [
        m for m in sheet.merges if m.first_row in top and _index_of(sheet, m.column) is not None
    ]
    for first, last, column in merges:
        for row in filter(range(first, last + 1).__contains__, top):
            top[row][column - sheet.left] = top[first][column - sheet.left]
    header = find_header([Row(row + 1, cells) for row, cells in top.items()], source)
    if header is None:
        return None
    indices = [source.find(name, header.names) for name in source.required]
    missing = [name for name, index in zip(source.required, indices, strict=True) if index is None]
    start = list(top)[header.offset]
    ends = (m.last_row for m in merges if m.column - sheet.left in indices and m.first_row <= start)
    end = max([start, *ends])
    names, wanted = header.names, set(map(name_key, source.wanted))
    for row in filter(range(start + 1, end + 1).__contains__, top):
        pairs = zip(names, top[row], strict=True)
        names = [upper if name_key(upper) in wanted else lower or upper for upper, lower in pairs]
    return Layout(sheet.name, header._replace(names=names), end + 1, missing, sample)


def text_indices(names: list[str], source: Source) -> list[int]:
    """The indices of the text columns. A labels file has none."""
    texts = [name for name in source.columns.text_names if name in source.required]
    return [index for name in texts if (index := source.find(name, names)) is not None]


def blocks_of(book: Book, layout: Layout, source: Source) -> Iterator[Block]:
    sheet, names = book.sheet(layout.sheet), layout.header.names
    indices = [index for index, name in enumerate(names) if source.needs(name)]
    keeps_cells = source.all_columns and source.typed_cells
    formats = cache(lambda: NumberFormats(book, sheet, every=keeps_cells))

    def column(values: list[Any], numbers: np.ndarray, index: int) -> pa.Array:
        is_text = set(map(type, values)) == {str}
        codes = formats().of(numbers, index) if keeps_cells or not is_text else None
        if is_text and codes is None:
            return pa.array(values, pa.string())
        texts = _texts(values, codes)
        if keeps_cells:
            return cells_of_values(values, texts, codes)
        return pa.array(texts, pa.string())

    for numbers, rows in _batches(_records(sheet, layout, source)):
        columns = [column([cells[index] for cells in rows], numbers, index) for index in indices]
        table = pa.table(columns, names=[names[index] for index in indices])
        yield Block(table, pa.array(numbers + 1), pa.nulls(len(rows), pa.string()), sheet.name)


def _records(sheet: Sheet, layout: Layout, source: Source) -> _Rows:
    """The non-empty rows. A merged value is copied to each, but a merged text is not."""
    texts = text_indices(layout.header.names, source)
    starts = defaultdict(list)
    for first, last, column in sheet.merges:
        if (index := _index_of(sheet, column)) is not None:
            starts[first].append((index, last))
    merged: dict[int, tuple[int, Any]] = {}
    continued = 0
    for row, cells in islice(sheet.rows(), layout.first_row, None):
        if not merged and row not in starts:
            if not is_empty(cells):
                yield row, cells
            continue
        merged = {index: merge for index, merge in merged.items() if row <= merge[0]}
        above = {index: value for index, (_, value) in merged.items()}
        merged |= {index: (last, cells[index]) for index, last in starts.get(row, ())}
        for index, value in above.items():
            # A merge can hide values. Only a text that differs from the one shown is a record.
            if index not in texts or cells[index] == value:
                cells[index] = ""
        if is_empty(cells):
            continue
        if above.keys() & texts and is_empty([cells[index] for index in texts]):
            continued += 1
        else:
            for index, value in above.items():
                cells[index] = cells[index] or value
        yield row, cells
    if continued:
        give_notice(
            f"In sheet '{sheet.name}' of {source}, a text merged down belongs to its first row "
            f"only, which leaves {continued:,} of the rows with no text."
        )


def _index_of(sheet: Sheet, column: int) -> int | None:
    return column - sheet.left if 0 <= column - sheet.left < sheet.cells.width else None


def _batches(rows: _Rows) -> Iterator[tuple[np.ndarray, list[list[Any]]]]:
    numbers, batch, size = [], [], 0
    for number, cells in rows:
        numbers.append(number)
        batch.append(cells)
        size += 32 * len(cells)
        for cell in cells:
            if isinstance(cell, str):
                size += len(cell)
        if size >= limits.BLOCK_BYTES:
            yield np.array(numbers), batch
            numbers, batch, size = [], [], 0
    if batch:
        yield np.array(numbers), batch


def _texts(values: Sequence[Any], codes: Sequence[str | None] | None = None) -> list[str]:
    if codes is not None:
        return [padded(x, code) or _text(x) for x, code in zip(values, codes, strict=True)]
    return [value if isinstance(value, str) else _text(value) for value in values]


def _text(value: Any) -> str:
    return "" if is_error(value) else value_as_text(value) or ""
