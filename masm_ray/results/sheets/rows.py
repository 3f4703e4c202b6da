"""Reading the rows that have a decision from an export, in whatever shape people saved it."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.records import Columns
from masm_ray.records.cells import column_as_lines, column_as_text, is_blank
from masm_ray.records.reader import column_of, joined_text, read_blocks
from masm_ray.records.source import Block, MissingColumnError, Source
from masm_ray.results.hashing import text_hashes
from masm_ray.storage import StoredFile
from masm_ray.translation import HEADINGS

MOST_DECISIONS = 250_000  # in one sheet, since they are recorded in one step
_OURS = ("decision", "record", "id")


class SheetRow(NamedTuple):
    """What the sheet lacks is None. `line` is where a person finds the row."""

    line: int
    decision: str
    record: str | None
    id: str | None
    text: str | None
    text_hash: int | None


def decided_rows(file: StoredFile, columns: Columns) -> list[SheetRow]:
    """`columns` names the sheet's columns of text, and its encoding."""
    source, blocks = _opened(file, columns)
    found = chain.from_iterable(_decided(block, source) for block in blocks)
    if len(rows := list(islice(found, MOST_DECISIONS + 1))) > MOST_DECISIONS:
        raise MasmError(f"{source} has over {MOST_DECISIONS:,} decisions: split it into several.")
    if not rows:
        raise MasmError(
            f"{source} has nothing in its column 'decision'. Write the right class there, even "
            "where it is the label: a change to the column 'label' is not read."
        )
    return rows


def _opened(file: StoredFile, columns: Columns) -> tuple[Source, Iterator[Block]]:
    """The page gives our headings in Chinese on request."""
    for decision, *others in _OURS, [HEADINGS[name] for name in _OURS]:
        optional = (*others, "id", *columns.text_names)
        source = Source(file, (decision,), optional, columns=columns)
        try:
            first = list(islice(blocks := read_blocks(source), 1))
        except MissingColumnError:
            continue
        return source, chain(first, blocks)
    raise MasmError(f"{file.location} has no column 'decision': start from a file of masm export.")


def _decided(block: Block, source: Source) -> Iterator[SheetRow]:
    if broken := pc.indices_nonzero(block.problems.is_valid()).to_pylist():
        line, problem = block.lines[broken[0]], block.problems[broken[0]]
        raise MasmError(f"Line {line} of {source} cannot be read, because {problem}.")
    decisions = column_as_text(column_of(block, source, source.required[0]))
    chosen = pc.invert(is_blank(decisions))
    if not pc.any(chosen).as_py():
        return

    def cells(name: str) -> pa.ChunkedArray:
        text = pc.utf8_trim_whitespace(
            column_as_text(column_of(block, source, name).filter(chosen))
        )
        return pc.if_else(is_blank(text), None, text)

    record, id, own_id = map(cells, source.optional[:3])
    names = source.columns.text_names
    text = joined_text([column_as_lines(column_of(block, source, n).filter(chosen)) for n in names])
    text = pc.if_else(is_blank(text), None, text)
    hashes = pc.if_else(text.is_valid(), text_hashes(text), None)
    lines = pa.chunked_array([block.lines]).filter(chosen)
    columns = lines, decisions.filter(chosen), record, pc.coalesce(id, own_id), text, hashes
    yield from map(SheetRow._make, zip(*(column.to_pylist() for column in columns), strict=True))
