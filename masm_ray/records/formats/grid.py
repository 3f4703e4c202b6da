"""What CSV files and worksheets share: a header to find, and rows of text below it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.records.cells import is_blank
from masm_ray.records.column_names import is_value, looks_like_header, may_be_name
from masm_ray.records.source import Block, Source, name_key

_DIGIT = re.compile(r"\d")
_PHRASE = re.compile(r"[^\W\d]\W* | .*[^\W\d]|[^\0-\x7f]{5}")
_NO_VALUE = {
    "-",
    "?",
    "n/a",
    "na",
    "nan",
    "none",
    "null",
    "\\n",
    "unknown",
    "pending",
    "无",
    "未知",
}


class Row(NamedTuple):
    line: int
    cells: list[str]
    problem: str | None = None


class Header(NamedTuple):
    """A candidate for the header. Of two, the one that compares greater is the likelier."""

    matches: int  # how many of the wanted columns it names
    width: int
    offset: int  # how many rows are above it
    names: list[str]
    is_sure: bool = False  # It is certainly not a record, so an error may show its cells.


def find_header(rows: Sequence[Row], source: Source) -> Header | None:
    """The first row that names most of the wanted columns, or else the first widest row."""
    wanted = set(map(name_key, source.wanted))
    best = None
    widest_above = 0
    for index, row in enumerate(rows):
        keys = [key for key in map(name_key, row.cells) if key]
        matches = len(wanted.intersection(keys))
        # Below a full row, a lone cell that reads "text" is a value and not a column's name.
        if matches == 1 and widest_above >= max(len(keys), 2):
            matches = 0
        is_likelier = best is None or matches > best.matches
        # pandas and R leave the heading of their first column blank.
        is_wider = best and len(keys) > best.width + (not best.names[0].strip())
        if keys and (is_likelier or (best and not best.matches and is_wider)):
            best = Header(matches, len(keys), index, row.cells)
        widest_above = max(widest_above, len(keys))
    return best and best._replace(is_sure=_is_header(best, rows[best.offset + 1 :]))


def _is_header(header: Header, below: Sequence[Row]) -> bool:
    """A header holds no value, and names a wanted column or has a word above numbers."""
    names = [name for name in header.names if name.strip()]
    if header.matches:
        return not any(map(is_value, names))
    if not all(map(may_be_name, names)):
        return False
    rows = [row.cells for row in below if len(row.cells) == len(header.names) and any(row.cells)]
    columns = [
        (name, cells)
        for name, *cells in zip(header.names, *rows, strict=True)
        if name.strip() and cells
    ]
    if any(name in cells for name, cells in columns):
        return looks_like_header(names)
    return looks_like_header(names) or any(
        name_key(name) not in _NO_VALUE and not _DIGIT.search(name) and all(map(_is_number, cells))
        for name, cells in columns
    )


def _is_number(cell: str) -> bool:
    """A date, a time and an id such as `C-17` count too."""
    return len(cell) <= 40 and bool(_DIGIT.search(cell)) and not _PHRASE.search(cell.strip())


def block_of_rows(rows: Sequence[Row], names: Sequence[str]) -> Block:
    """A short row is padded. A row with extra cells is rejected, since they have shifted."""
    width = len(names)
    problems = [
        "the row has more cells than the header"
        if not row.problem and "".join(row.cells[width:]).strip()
        else row.problem
        for row in rows
    ]
    columns = [
        pa.array([row.cells[i] if i < len(row.cells) else "" for row in rows], pa.string())
        for i in range(width)
    ]
    return Block.of(pa.table(columns, names=list(names)), [row.line for row in rows], problems)


def without_empty_rows(block: Block) -> Block:
    empty = pa.chunked_array([block.problems.is_null()])
    for column in block.table.columns:
        empty = pc.and_(empty, is_blank(column))
        if not pc.any(empty).as_py():
            return block
    keep = pc.invert(empty).combine_chunks()
    return Block(block.table.filter(keep), block.lines.filter(keep), block.problems.filter(keep))
