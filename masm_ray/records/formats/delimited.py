"""CSV and TSV. Well-formed blocks go through Arrow; any other through `delimited_rows`."""

import itertools
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv

from masm_ray.records import limits
from masm_ray.records.decoding import OVERSIZED_LINE, decode, utf8_chunks, whole_lines
from masm_ray.records.formats.delimited_rows import RowScanner
from masm_ray.records.formats.grid import Header, block_of_rows, find_header, without_empty_rows
from masm_ray.records.source import Block, Source

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"  # With a single column, a comma is part of the text.
_HEAD_BYTES = 1 << 17


def read(source: Source) -> Iterator[Block]:
    pieces = whole_lines(utf8_chunks(source))
    pending = next(pieces, b"")
    head = decode(pending[:_HEAD_BYTES]) + "\n"
    layout = _find_layout(head, source)
    if layout is None:
        if not pending.strip(f'{_DELIMITERS}\r\n "'.encode()) and next(pieces, None) is None:
            return
        layout = Header(0, 0, 0, []), ","
    header, delimiter = layout
    source.check_columns(header.names)
    scanner = RowScanner(head, delimiter, first_line=1)
    list(itertools.islice(scanner, header.place + 1))
    pending, line = pending[scanner.bytes_read() :], scanner.line
    if len(header.names) == 1:
        delimiter = _NO_DELIMITER

    # A record whose quote is still open at the end of one piece is finished with the next.
    for piece in itertools.chain([b""], pieces, [None]):
        pending += piece or b""
        while pending:
            parsed = _parse_well_formed(pending, header.names, delimiter, line)
            block, used, line = parsed or _parse_any(
                pending, header.names, delimiter, line, more_follows=piece is not None
            )
            pending = pending[used:]
            yield without_empty_rows(block)
            if piece is not None:
                break


def _find_layout(head: str, source: Source) -> tuple[Header, str] | None:
    layouts = []
    for delimiter in _DELIMITERS:
        rows = itertools.islice(RowScanner(head, delimiter, 1), limits.MAX_TITLE_ROWS + 1)
        if header := find_header(list(rows), source):
            layouts.append((header, delimiter))

    def likelihood(layout: tuple[Header, str]) -> tuple[int, int, int]:
        header = layout[0]
        return header.matches, header.width > 1, -header.place

    return max(layouts, key=likelihood, default=None)


def _parse_well_formed(
    data: bytes, names: list[str], delimiter: str, first_line: int
) -> tuple[Block, int, int] | None:
    """The complete records, the bytes they take and the next line; None if any is irregular.

    Arrow accepts a quote that is never closed, and swallows the rows after it into one cell. So
    this first checks that quotes alternate between opening a cell and closing one.
    """
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    neighbours = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    if not np.isin(neighbours, list(f'{delimiter}"\r\n'.encode())).all():
        return None
    newlines = np.flatnonzero(codes == ord("\n"))
    record_ends = np.flatnonzero(np.searchsorted(quotes, newlines) % 2 == 0)
    if not len(record_ends) or data.startswith(OVERSIZED_LINE):
        return None
    size = int(newlines[record_ends[-1]]) + 1
    places = [str(place) for place in range(len(names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[:size]),
            pyarrow.csv.ReadOptions(column_names=places, block_size=size + 1, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(record_ends):  # Some lines end in a lone carriage return.
        return None
    lines = first_line + np.concatenate([[0], record_ends + 1])
    return Block.of(table.rename_columns(names), lines[:-1]), size, int(lines[-1])


def _parse_any(
    data: bytes, names: list[str], delimiter: str, first_line: int, more_follows: bool
) -> tuple[Block, int, int]:
    scanner = RowScanner(decode(data), delimiter, first_line, more_follows)
    return block_of_rows(list(scanner), names), scanner.bytes_read(), scanner.line
