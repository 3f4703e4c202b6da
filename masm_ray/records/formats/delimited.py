"""CSV and TSV. Well-formed blocks go through Arrow; any other through `delimited_rows`."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from masm_ray.notices import give_notice
from masm_ray.records import limits
from masm_ray.records.decoding import utf8_chunks
from masm_ray.records.formats.backslashes import Escapes, has_literal_backslash, looks_like_dump
from masm_ray.records.formats.broken_rows import RowChecker, char_kinds
from masm_ray.records.formats.delimited_rows import RARELY_QUOTED, Dialect, RowScanner
from masm_ray.records.formats.grid import (
    Header,
    Row,
    block_of_rows,
    find_header,
    without_empty_rows,
)
from masm_ray.records.formats.record_start import (
    are_plain_rows,
    has_quoted_line_break,
    record_start,
)
from masm_ray.records.lines import OVERSIZED_LINE, decode, whole_lines
from masm_ray.records.source import Block, Source

DELIMITERS = ",;\t|"
HEAD_BYTES = 1 << 17
_CACHED_BYTES = 1 << 18  # This much stays in the processor's cache between passes.
_NO_DELIMITER = "\x1f"  # With a single column, a comma is part of the text.
_HEADER_UNDERLINE = re.compile(rb"[ |+:]*+---[-+|: \t,;]*+\r?\n")  # as SQL clients print it


class Table(NamedTuple):
    """What the first lines of a file show."""

    names: list[str]
    delimiter: str
    start: int  # the position of the first row below the header
    line: int  # and its line
    has_escapes: bool
    has_line_breaks: bool  # within cells


def read(source: Source, layout: tuple[Header, str] | None = None) -> Iterator[Block]:
    """`layout` is the header and the delimiter, if the caller has found them."""
    pieces = whole_lines(utf8_chunks(source))
    first = next(pieces, b"")
    table = table_of(first, source, layout)
    if table is None:
        if not first.strip(f'{DELIMITERS}\r\n "'.encode()) and next(pieces, None) is None:
            return
        raise source.missing(source.required[0], ())
    parser = _Parser(source, table.names, table.delimiter, table.line)
    for piece in itertools.chain([first[table.start :]], pieces):
        yield from parser.blocks(piece, more_follows=True)
    yield from parser.blocks(b"", more_follows=False)


def table_of(
    lines: bytes, source: Source, layout: tuple[Header, str] | None = None
) -> Table | None:
    """None if there is no row that could be a header. A missing column is an error."""
    head = decode(lines[:HEAD_BYTES]) + "\n"
    if not (layout := layout or _find_layout(head, source)):
        return None
    header, delimiter = layout
    source.check_columns(header.names, header.is_sure)
    scanner = RowScanner(head, Dialect(delimiter))
    list(itertools.islice(scanner, header.offset + 1))
    start, line = scanner.bytes_read(), scanner.line
    if len(header.names) == 1:
        delimiter = _NO_DELIMITER
    elif rule := _HEADER_UNDERLINE.match(lines, start):
        start, line = rule.end(), line + 1
    rows = lines[start:HEAD_BYTES]
    has_escapes = bool(looks_like_dump(rows, delimiter))
    return Table(header.names, delimiter, start, line, has_escapes, has_quoted_line_break(rows))


def read_lines(
    lines: bytes, table: Table, source: Source, at_start: bool, more_follows: bool
) -> tuple[list[Block], int]:
    """The whole records in lines from anywhere in a file, and how many lines are accounted for."""
    start = table.start if at_start else record_start(lines, table.delimiter, more_follows)
    if start is None:
        if table.has_line_breaks and not are_plain_rows(lines, table.delimiter, len(table.names)):
            return [], 0
        start = 0
    parser = _Parser(source, table.names, table.delimiter, lines.count(b"\n", 0, start) + 1)
    blocks = list(parser.blocks(lines[start:], more_follows))
    return blocks, parser.line - 1


def _find_layout(head: str, source: Source) -> tuple[Header, str] | None:
    layouts = []
    # Delimiters that do not occur all give the same rows, so only the first of them is tried.
    absent = [delimiter for delimiter in DELIMITERS if delimiter not in head]
    for delimiter in (each for each in DELIMITERS if each not in absent[1:]):
        rows = itertools.islice(RowScanner(head, Dialect(delimiter)), limits.MAX_TITLE_ROWS + 1)
        if header := find_header(list(rows), source):
            if header.offset == 0 and header.width > 1 and header.matches == len(source.wanted):
                return header, delimiter  # None can be likelier.
            layouts.append((header, delimiter))

    def likelihood(layout: tuple[Header, str]) -> tuple[int, int, int]:
        header = layout[0]
        return header.matches, header.width > 1, -header.offset

    return max(layouts, key=likelihood, default=None)


class _Parser:
    """Parses the rows below a header as plain CSV, until it finds signs of backslash escapes."""

    def __init__(self, source: Source, names: list[str], delimiter: str, line: int) -> None:
        self._source = source
        self._names = names
        self._dialect = Dialect(delimiter, len(names))
        self.line = line
        self._pending = b""
        self._is_dump: bool | None = None
        self._noticed: set[str] = set()
        id_name = source.columns.id_name
        id_index = source.find(id_name, names) if id_name in source.wanted else None
        others = (id_name, source.columns.parent)
        texts = (source.find(name, names) for name in source.required if name not in others)
        text_index = min((index for index in texts if index is not None), default=0)
        self._checker = RowChecker(delimiter, len(names), id_index, text_index)

    def blocks(self, piece: bytes, more_follows: bool) -> Iterator[Block]:
        """A record whose quote is still open at the end of one piece is finished with the next."""
        self._pending += piece
        while self._pending:
            block, used = self._parse(self._pending, more_follows)
            self._pending = self._pending[used:]
            yield without_empty_rows(block)
            if more_follows:
                break

    def _parse(self, data: bytes, more_follows: bool) -> tuple[Block, int]:
        """The complete records, and the bytes that they take."""
        checker, delimiter = self._checker, self._dialect.delimiter
        has_backslash = b"\\" in data
        if has_backslash and self._is_dump is None:
            self._is_dump = looks_like_dump(data, delimiter)
            if self._is_dump:
                self._dialect = self._dialect._replace(escapes=Escapes.ALL)
        is_plain = not has_backslash or self._dialect.escapes is Escapes.NONE
        if is_plain and not checker.must_check_next_row:
            parsed = _parse_well_formed(data, self._names, delimiter, self.line)
            if parsed:
                block, used, self.line = parsed
                if checker.key is not None:
                    checker.remember(block.table.column(checker.key)[-32:].to_pylist())
                return block, used
        scanner, rows = self._scan(decode(data), self._dialect, more_follows)
        if has_backslash and self._broken_lines(scanner, rows):
            scanner, rows = self._better_reading(data, scanner, rows, more_follows)
        if self._dialect.escapes is not Escapes.NONE:
            self._notice_once("is read with backslash escapes, as in a database dump")
        if scanner.has_split_a_cell:
            self._notice_once("has quotes that would enclose whole rows, so they are read as text")
        self.line = scanner.line
        rows = checker.checked(rows, scanner.quoted_lines)
        return block_of_rows(rows, self._names), scanner.bytes_read()

    def _notice_once(self, assumption: str) -> None:
        if assumption not in self._noticed:
            self._noticed.add(assumption)
            give_notice(f"{self._source} {assumption}.")

    def _better_reading(
        self, data: bytes, scanner: RowScanner, rows: list[Row], more_follows: bool
    ) -> tuple[RowScanner, list[Row]]:
        """Scan again with escapes switched on or off, and keep the scan with fewer broken rows."""
        escapes = Escapes.NONE
        if self._dialect.escapes is Escapes.NONE:
            escapes = Escapes.QUOTES if has_literal_backslash(data) else Escapes.ALL
        text, dialect = decode(data), self._dialect._replace(escapes=escapes)
        other, other_rows = self._scan(text, dialect, more_follows)
        end = min(scanner.line, other.line)
        ours = sum(line < end for line in self._broken_lines(scanner, rows))
        if sum(line < end for line in self._broken_lines(other, other_rows)) < ours:
            self._dialect = dialect
            return other, other_rows
        if other.position < scanner.position:  # Leave the rest for the next piece.
            return self._scan(text[: other.position], self._dialect, more_follows)
        return scanner, rows

    def _scan(
        self, text: str, dialect: Dialect, more_follows: bool
    ) -> tuple[RowScanner, list[Row]]:
        scanner = RowScanner(text, dialect, self.line, more_follows)
        return scanner, list(scanner)

    def _broken_lines(self, scanner: RowScanner, rows: list[Row]) -> list[int]:
        """A short row does not count as broken if its first cell is like the one above."""
        lines, width = list(scanner.malformed_lines), len(self._names)
        for above, (line, cells, _) in zip(rows[:1] + rows, rows, strict=False):
            if len(cells) == width or not any(cells):
                continue
            is_short, start_above = 1 < len(cells) < width, "".join(above.cells[:1])
            if not is_short or char_kinds(cells[0]) != char_kinds(start_above):
                lines.append(line)
        return lines


def _parse_well_formed(
    data: bytes, names: list[str], delimiter: str, first_line: int
) -> tuple[Block, int, int] | None:
    """The complete records, the bytes they take and the next line; None if any is irregular.

    Arrow accepts a quote that is never closed, and swallows the rows after it into one cell. So
    this first checks that quotes alternate between opening a cell and closing one.
    """
    codes = np.frombuffer(data, np.uint8)
    quotes, newlines = _quotes_and_newlines(codes)
    neighbours = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    if not np.isin(neighbours, list(f'{delimiter}"\r\n'.encode())).all():
        return None
    record_ends = np.flatnonzero(np.searchsorted(quotes, newlines) % 2 == 0)
    if not len(record_ends) or data.startswith(OVERSIZED_LINE):
        return None
    is_doubtful = delimiter in RARELY_QUOTED and len(record_ends) < len(newlines)
    if is_doubtful and _may_enclose_rows(
        codes == ord(delimiter), newlines, record_ends, len(names)
    ):
        return None
    size = int(newlines[record_ends[-1]]) + 1
    block_size = _arrow_block_size(codes, newlines[record_ends])
    indices = [str(index) for index in range(len(names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[:size]),
            pyarrow.csv.ReadOptions(column_names=indices, block_size=block_size, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(indices, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(record_ends):  # Some lines end in a lone carriage return.
        return None
    lines = first_line + np.concatenate([[0], record_ends + 1])
    return Block.of(table.combine_chunks().rename_columns(names), lines[:-1]), size, int(lines[-1])


def _quotes_and_newlines(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    found = []
    for start in range(0, len(codes), _CACHED_BYTES):
        some = codes[start : start + _CACHED_BYTES]
        found.append(start + np.flatnonzero((some == ord('"')) | (some == ord("\n"))))
    marks = np.concatenate(found)
    is_quote = codes[marks] == ord('"')
    return marks[is_quote], marks[~is_quote]


def _arrow_block_size(codes: np.ndarray, record_ends: np.ndarray) -> int:
    """Arrow parses long cells twice as fast in small blocks, but each must fit any record.

    No block may end in a CR, as Arrow would drop an LF after it even inside a cell.
    """
    size = max(_CACHED_BYTES, int(np.diff(record_ends, prepend=-1).max()))
    while (codes[size - 1 :: size] == ord("\r")).any():
        size += size // 16 + 1
    return size


def _may_enclose_rows(
    is_delimiter: np.ndarray, newlines: np.ndarray, record_ends: np.ndarray, width: int
) -> bool:
    """Whether a record's first and last lines are each a whole row, as with two stray quotes."""
    delimiters = np.count_nonzero(is_delimiter[: newlines[record_ends[-1]]])
    if delimiters == len(record_ends) * (width - 1):  # No cell holds a delimiter.
        return False
    counts = np.diff(np.searchsorted(np.flatnonzero(is_delimiter), newlines), prepend=0)
    starts, is_row = np.concatenate([[0], record_ends[:-1] + 1]), counts == width - 1
    return bool((is_row[starts] & is_row[record_ends] & (starts < record_ends)).any())
