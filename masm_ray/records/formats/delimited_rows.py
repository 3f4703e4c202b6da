"""Rows of irregular CSV, one at a time, so that a broken row costs only itself."""

import re
from collections.abc import Iterator

from masm_ray.records import limits
from masm_ray.records.decoding import OVERSIZED_LINE, UNDECODABLE, decode, replace_bad_bytes
from masm_ray.records.formats.grid import Row

_QUOTED = re.compile(r' *"([^"]*+(?:""[^"]*+)*)("?)')
_OVERSIZED_LINE = decode(OVERSIZED_LINE)


class RowScanner:
    """Iterates over the rows of `text`, which ends with a line's end.

    With `more_follows`, it stops before a last row whose quote may yet be closed.
    """

    def __init__(
        self, text: str, delimiter: str, first_line: int, more_follows: bool = False
    ) -> None:
        self.line = first_line
        self._text = text
        self._position = 0
        self._delimiter = delimiter
        self._more_follows = more_follows
        self._bare_cell = re.compile(rf"([^{delimiter}\r\n]*)({re.escape(delimiter)}|\r\n?|\n|\Z)")
        self._cell_end = re.compile(rf" *({re.escape(delimiter)}|\r\n?|\n)")

    def bytes_read(self) -> int:
        return len(self._text[: self._position].encode(errors="surrogateescape"))

    def __iter__(self) -> Iterator[Row]:
        while self._position < len(self._text) and (row := self._next_row()):
            yield row

    def _next_row(self) -> Row | None:
        text, position = self._text, self._position
        cells: list[str] = []
        problem = None
        separator = self._delimiter
        while separator == self._delimiter:
            quoted = _QUOTED.match(text, position)
            may_grow = self._more_follows and len(text) - position <= limits.MAX_RECORD_BYTES
            if quoted and not quoted[2] and may_grow:
                return None
            end = self._cell_end.match(text, quoted.end()) if quoted and quoted[2] else None
            if quoted and end:
                cells.append(quoted[1].replace('""', '"'))
                separator, position = end[1], end.end()
                continue
            bare = self._bare_cell.match(text, position)
            assert bare is not None
            # A quotation that opens a cell and closes on its line, as in `"No" he said`, is text.
            if quoted and (not quoted[2] or "\n" in quoted[1] or "\r" in quoted[1]):
                problem = "a quote is never closed"
            cells.append(bare[1])
            separator, position = bare[2], bare.end()

        raw = text[self._position : position]
        if raw.startswith(_OVERSIZED_LINE):
            cells, problem = [], limits.OVERSIZED
        elif replace_bad_bytes(raw) != raw:
            cells, problem = list(map(replace_bad_bytes, cells)), UNDECODABLE
        row = Row(self.line, cells, problem)
        self.line += raw.count("\n") + (separator == "\r")
        self._position = position
        return row
