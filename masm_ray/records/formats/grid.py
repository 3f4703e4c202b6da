"""What CSV files and worksheets share: a header to find, and rows of text below it."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.records.cells import is_blank
from masm_ray.records.source import Block, Source, name_key


class Row(NamedTuple):
    line: int
    cells: list[str]
    problem: str | None = None


class Header(NamedTuple):
    """A row that may be the header. The greater of two is the likelier."""

    matches: int
    width: int
    place: int
    names: list[str]


def find_header(rows: Sequence[Row], source: Source) -> Header | None:
    """The first row that names most of the wanted columns, or else the first widest row."""
    wanted = set(map(name_key, source.wanted))
    best = None
    widest_above = 0
    for place, row in enumerate(rows):
        keys = [key for key in map(name_key, row.cells) if key]
        matches = len(wanted.intersection(keys))
        # Below a full row, a lone cell that reads "text" is a value and not a column's name.
        if matches == 1 and widest_above >= max(len(keys), 2):
            matches = 0
        is_likelier = best is None or matches > best.matches
        if keys and (is_likelier or (best and not best.matches and len(keys) > best.width)):
            best = Header(matches, len(keys), place, row.cells)
        widest_above = max(widest_above, len(keys))
    return best


def block_of_rows(rows: Sequence[Row], names: Sequence[str]) -> Block:
    """Missing cells at a row's end are empty. Surplus ones mean that its cells have shifted."""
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
