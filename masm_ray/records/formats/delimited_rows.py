"""Rows of irregular CSV, one at a time, so that a broken row does not spoil the others."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from masm_ray.records import limits
from masm_ray.records.decoding import UNDECODABLE
from masm_ray.records.formats.backslashes import Escapes, unescaped
from masm_ray.records.formats.broken_rows import UNCLOSED, char_kinds, looks_like_id
from masm_ray.records.formats.grid import Row
from masm_ray.records.lines import OVERSIZED_LINE, decode, replace_bad_bytes

# Files with these are often written with no quoting at all, so a quote may be only text.
RARELY_QUOTED = "\t|"

_QUOTED = re.compile(r' *"([^"]*+(?:""[^"]*+)*+)("?)')
_QUOTED_WITH_ESCAPES = re.compile(r' *"([^"\\]*+(?:(?:""|\\.)[^"\\]*+)*+)("?)', re.DOTALL)
_LINE = re.compile(r"[^\r\n]+")
_OVERSIZED_LINE = decode(OVERSIZED_LINE)


class Dialect(NamedTuple):
    delimiter: str
    width: int = 0  # the header's, once that is known
    escapes: Escapes = Escapes.NONE


class RowScanner:
    """Iterates over the rows of `text`, which ends with a line's end.

    With `more_follows`, it stops before a last row that may yet go on. `malformed_lines` lists
    the rows that a correct writer of this dialect could not have written.
    """

    def __init__(
        self, text: str, dialect: Dialect, first_line: int = 1, more_follows: bool = False
    ) -> None:
        self.line = first_line
        self.position = 0
        self.malformed_lines: list[int] = []
        self.quoted_lines: set[int] = set()
        self.has_split_a_cell = False
        self._text = text
        self._delimiter, self._width, self._escapes = dialect
        self._more_follows = more_follows
        delimiter = re.escape(dialect.delimiter)
        bare = rf"[^{delimiter}\r\n]*"
        if dialect.escapes is Escapes.ALL:
            bare = rf"(?:[^{delimiter}\r\n\\]++|\\\r\n|\\.)*+"
        self._bare_cell = re.compile(rf"({bare})({delimiter}|\r\n?|\n|\Z)", re.DOTALL)
        self._quoted = _QUOTED if dialect.escapes is Escapes.NONE else _QUOTED_WITH_ESCAPES
        self._cell_end = re.compile(rf" *({delimiter}|\r\n?|\n)")

    def bytes_read(self) -> int:
        return len(self._text[: self.position].encode(errors="surrogateescape"))

    def __iter__(self) -> Iterator[Row]:
        while self.position < len(self._text) and (row := self._next_row()):
            yield row

    def _next_row(self) -> Row | None:
        text, position, escapes = self._text, self.position, self._escapes
        may_grow = self._more_follows and len(text) - position <= limits.MAX_RECORD_BYTES
        is_plain = escapes is Escapes.NONE
        cells: list[str] = []
        is_malformed = is_open = may_be_text = False
        separator = self._delimiter
        while separator == self._delimiter:
            quoted = self._quoted.match(text, position)
            if quoted and not quoted[2] and may_grow:
                return None
            end = self._cell_end.match(text, quoted.end()) if quoted and quoted[2] else None
            if quoted and end and not self._swallows_rows(quoted, cells):
                cell = quoted[1]
                cells.append(
                    cell.replace('""', '"') if is_plain else unescaped(cell, escapes, True)
                )
                self.quoted_lines.add(self.line)
                separator, position = end[1], end.end()
                continue
            bare = self._bare_cell.match(text, position)
            assert bare is not None
            cell = bare[1]
            if quoted:
                # A quotation that closes on its line, as in `"No" he said`, is text.
                closes = bool(quoted[2]) and "\n" not in quoted[1] and "\r" not in quoted[1]
                is_malformed = True
                self.has_split_a_cell |= bool(end)
                is_open |= not closes or (quoted.end() <= bare.end() and cell.count('"') % 2 == 1)
                may_be_text = closes or self._delimiter in RARELY_QUOTED
            if escapes is Escapes.ALL:
                cell = unescaped(cell, escapes, False)
            elif '\\"' in cell:
                is_malformed |= cell.count('\\"') == cell.count('"')
            cells.append(cell)
            separator, position = bare[2], bare.end()
        if not separator and may_grow:
            return None
        if is_open and may_be_text and len(cells) == self._width:
            next_line = _LINE.search(text, position)
            following = next_line[0] if next_line else ""
            if not following and may_grow:
                return None
            is_open = bool(following) and not self._is_row(following, cells[0])

        raw = text[self.position : position]
        problem = UNCLOSED if is_open else None
        if raw.startswith(_OVERSIZED_LINE):
            cells, problem = [], limits.OVERSIZED
        elif replace_bad_bytes(raw) != raw:
            cells, problem = list(map(replace_bad_bytes, cells)), problem or UNDECODABLE
        row = Row(self.line, cells, problem)
        if is_malformed:
            self.malformed_lines.append(self.line)
        self.line += raw.count("\n") + (separator == "\r")
        self.position = position
        return row

    def _swallows_rows(self, quoted: re.Match[str], before: list[str]) -> bool:
        """Whether two stray quotes only seem to enclose a cell: each of its lines is a row."""
        delimiter, cell = self._delimiter, quoted[1]
        if delimiter not in RARELY_QUOTED or len(before) >= self._width:
            return False
        if delimiter not in cell or '""' in cell:
            return False
        rest = _LINE.match(self._text, quoted.end() - 1)
        assert rest is not None
        first, *others = _LINE.findall(f'"{cell}{rest[0]}')
        if len(before) + first.count(delimiter) + 1 != self._width:
            return False
        if not others:  # `"a<tab>b"` is one cell or two, and the header needs two.
            return rest[0].count('"') == 1 and bool(before) and self._width > 2
        rows = [self._is_row(line, (before or [first])[0]) for line in others]
        return (
            rows[-1]
            and others[-1].count(delimiter) + 1 == self._width
            and 2 * sum(rows) > len(rows)
        )

    def _is_row(self, line: str, first_cell: str) -> bool:
        """Whether `line` is a row like the one that starts with `first_cell`."""
        cells = line.split(self._delimiter, self._width)
        if first_cell.lstrip().startswith('"') or not any(map(str.isdigit, first_cell)):
            return len(cells) == self._width and bool(cells[0].strip())
        start = cells[0].strip('"')
        return len(cells) > 1 and (
            char_kinds(start) == char_kinds(first_cell) or looks_like_id(start)
        )
