"""Lines that may be part of a text, and not rows: none may become an id or a record."""

import re
from collections import deque
from collections.abc import Container, Iterable
from functools import lru_cache

from masm_ray.records.formats.grid import Row

UNCLOSED = "a quote is never closed"
FRAGMENT = "the line may be part of the text above it, whose quotes are missing or never closed"

_THOUSANDS = re.compile(r"\d{1,3},\d{3}\b")
_LONGEST_KEY = 80


def shape(cell: str) -> frozenset[str]:
    """The kinds of character in a cell, which ids of one file share and prose does not."""
    return _shape(cell.strip()[:_LONGEST_KEY])


@lru_cache(256)
def _shape(cell: str) -> frozenset[str]:
    return frozenset(
        "9" if c.isdigit() else c if not c.isalpha() else "a" if c.isascii() else "文" for c in cell
    )


class RowChecker:
    """Judges each irregular row by the sound rows before it. One serves a whole file."""

    def __init__(self, delimiter: str, width: int, id_place: int | None, text_place: int) -> None:
        self._delimiter = delimiter
        self._width = width
        self._id = id_place
        self._text = text_place
        # Without ids, another column shows what a row looks like.
        others = (place for place in range(width) if place != text_place)
        self.key = next(others, None) if id_place is None else id_place
        self._in_broken_text = False
        self._follows_surplus = False
        self._keys: deque[str] = deque(maxlen=64)
        self._is_spaced = False

    @property
    def is_wary(self) -> bool:
        """Whether the next row must be checked even if it is well formed."""
        return self._in_broken_text or self._follows_surplus

    def learn(self, keys: Iterable[str]) -> None:
        self._keys.extend(key for key in keys if key.strip())

    def checked(self, rows: Iterable[Row], quoted_lines: Container[int]) -> list[Row]:
        """`quoted_lines` start rows that have a properly quoted cell."""
        kept = []
        for row in rows:
            if not row.problem and not any(map(str.strip, row.cells)):
                continue
            if self._in_broken_text and row.cells and not self._starts_record(row, quoted_lines):
                # What may be a record is reported; the rest belongs to the rejected one.
                if self._may_be_record(row):
                    kept.append(self._without_id(row)._replace(problem=FRAGMENT))
                continue
            self._in_broken_text = row.problem == UNCLOSED
            if self._follows_surplus and self._has_strange_id(row):
                row, self._in_broken_text = self._without_id(row)._replace(problem=FRAGMENT), True
            elif len(row.cells) != self._width or row.problem:
                row = self._irregular(row)
            elif self.key is not None:
                self._is_spaced = self._has_prose_comma(row)
                self.learn([row.cells[self.key]])
            self._follows_surplus = any(row.cells[self._width :])  # Its text may have lines too.
            kept.append(row)
        return kept

    def _irregular(self, row: Row) -> Row:
        """The row, with its id only if that is in its place and looks like the others."""
        key, cells = self._key_of(row), row.cells
        has_surplus = any(map(str.strip, cells[self._width :]))
        is_shifted = has_surplus or row.problem == UNCLOSED
        if is_shifted and (self.key or 0) > self._text:
            return self._without_id(row)
        has_text = self._text < len(cells)
        is_read = has_text and not (row.problem or has_surplus)
        is_sure = (
            self._is_known(key, same_length=not has_text)
            or (is_code(key) and (has_text or not self._keys))
            or (is_read and (not self._keys or len(cells) >= self._width))
        )
        if is_sure:
            self.learn([key] if has_text else [])
            return row
        if self._id is not None and key and not row.problem and not has_surplus:
            self._in_broken_text = True
            row = row._replace(problem=FRAGMENT)
        return self._without_id(row)

    def _has_strange_id(self, row: Row) -> bool:
        key = self._key_of(row)
        is_judged = self._id is not None and key and self._keys
        return bool(is_judged) and not (self._is_known(key) or is_code(key))

    def _starts_record(self, row: Row, quoted_lines: Container[int]) -> bool:
        key, cells = self._key_of(row), row.cells
        is_whole = len(cells) == self._width
        if is_whole and row.line in quoted_lines and (self._id is None or is_code(key)):
            return True
        if len(cells) < 2 or _THOUSANDS.match(self._delimiter.join(cells[:2])):
            return False
        if self._has_prose_comma(row) and not self._is_spaced:
            return False
        if self._id is None:
            return is_whole and (not self._keys or self._is_known(key))
        if not self._keys:
            return is_whole and "9" in shape(key) and " " not in key
        return (is_whole or self._id < self._text) and self._is_known(key, same_length=True)

    def _may_be_record(self, row: Row) -> bool:
        key = self._key_of(row)
        if self._id is None or (len(row.cells) > 1 and (self._is_known(key) or is_code(key))):
            return True
        is_prose = self._has_prose_comma(row) and not self._is_spaced
        return len(row.cells) >= self._width and not is_prose

    def _has_prose_comma(self, row: Row) -> bool:
        """In a sentence, a space or the line's end follows a comma."""
        if self._delimiter not in ",;" or len(row.cells) < 2:
            return False
        return row.cells[1].startswith(" ") or row.cells[1:] == [""]

    def _is_known(self, key: str, same_length: bool = False) -> bool:
        wanted = shape(key)
        return any(
            shape(known) == wanted and not (same_length and abs(len(known) - len(key)) > 2)
            for known in reversed(self._keys)
        )

    def _key_of(self, row: Row) -> str:
        has_key = self.key is not None and self.key < len(row.cells)
        return row.cells[self.key or 0].strip() if has_key else ""

    def _without_id(self, row: Row) -> Row:
        if self._id is None:
            return row
        return row._replace(cells=["" if i == self._id else x for i, x in enumerate(row.cells)])


def is_code(cell: str) -> bool:
    """Such as `17` or `C-2024/17`."""
    kinds = shape(cell)
    return "9" in kinds and kinds <= set("9a-_/") and len(cell) < _LONGEST_KEY
