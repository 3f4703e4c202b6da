"""Tells the rows of a malformed CSV file from the lines of a text that lacks its quotes.

Such a line must not become a record, and its first words must not become an id. A row is
recognised by its key: its id, or else its first cell that is not the text.
"""

import re
from collections import deque
from collections.abc import Container, Iterable
from functools import lru_cache

from masm_ray.records.formats.grid import Row

UNCLOSED = "a quote is never closed"
FRAGMENT = "the line may be part of the text above it, whose quotes are missing or never closed"

_THOUSANDS = re.compile(r"\d{1,3},\d{3}\b")
_MAX_KEY_LENGTH = 80


def char_kinds(cell: str) -> frozenset[str]:
    """The kinds of character in a cell. The ids of one file share them, and prose does not."""
    return _char_kinds(cell.strip()[:_MAX_KEY_LENGTH])


@lru_cache(256)
def _char_kinds(cell: str) -> frozenset[str]:
    return frozenset(
        "9" if c.isdigit() else c if not c.isalpha() else "a" if c.isascii() else "文" for c in cell
    )


class RowChecker:
    """Compares each irregular row with the well-formed rows before it. Use one for each file."""

    def __init__(self, delimiter: str, width: int, id_index: int | None, text_index: int) -> None:
        self._delimiter = delimiter
        self._width = width
        self._id = id_index
        self._text = text_index
        others = (index for index in range(width) if index != text_index)
        self.key = next(others, None) if id_index is None else id_index
        self._in_broken_text = False
        self._follows_extra_cells = False
        self._keys: deque[str] = deque(maxlen=64)
        self._is_spaced = False

    @property
    def must_check_next_row(self) -> bool:
        """If so, the fast path must not be taken, even if that row is well formed."""
        return self._in_broken_text or self._follows_extra_cells

    def remember(self, keys: Iterable[str]) -> None:
        self._keys.extend(key for key in keys if key.strip())

    def checked(self, rows: Iterable[Row], quoted_lines: Container[int]) -> list[Row]:
        """The rows to keep. `quoted_lines` are the first lines of rows with a well-quoted cell."""
        kept = []
        for row in rows:
            if not row.problem and not any(map(str.strip, row.cells)):
                continue
            if self._in_broken_text and row.cells and not self._starts_record(row, quoted_lines):
                # Reject a line that may be a record. Any other is part of the rejected text above.
                if self._may_be_record(row):
                    kept.append(self._without_id(row)._replace(problem=FRAGMENT))
                continue
            self._in_broken_text = row.problem == UNCLOSED
            if self._follows_extra_cells and self._has_unlikely_id(row):
                row, self._in_broken_text = self._without_id(row)._replace(problem=FRAGMENT), True
            elif len(row.cells) != self._width or row.problem:
                row = self._irregular(row)
            elif self.key is not None:
                self._is_spaced = self._has_prose_comma(row)
                self.remember([row.cells[self.key]])
            # A text that has unquoted delimiters may have unquoted line breaks too.
            self._follows_extra_cells = any(row.cells[self._width :])
            kept.append(row)
        return kept

    def _irregular(self, row: Row) -> Row:
        """The row, with its id blanked unless that is in its column and looks like the others."""
        key, cells = self._key_of(row), row.cells
        has_extra = any(map(str.strip, cells[self._width :]))
        is_shifted = has_extra or row.problem == UNCLOSED
        if is_shifted and (self.key or 0) > self._text:
            return self._without_id(row)
        has_text = self._text < len(cells)
        is_read = has_text and not (row.problem or has_extra)
        is_sure = (
            self._is_like_keys(key, same_length=not has_text)
            or (looks_like_id(key) and (has_text or not self._keys))
            or (is_read and (not self._keys or len(cells) >= self._width))
        )
        if is_sure:
            self.remember([key] if has_text else [])
            return row
        if self._id is not None and key and not row.problem and not has_extra:
            self._in_broken_text = True
            row = row._replace(problem=FRAGMENT)
        return self._without_id(row)

    def _has_unlikely_id(self, row: Row) -> bool:
        key = self._key_of(row)
        is_judged = self._id is not None and key and self._keys
        return bool(is_judged) and not (self._is_like_keys(key) or looks_like_id(key))

    def _starts_record(self, row: Row, quoted_lines: Container[int]) -> bool:
        key, cells = self._key_of(row), row.cells
        is_whole = len(cells) == self._width
        if is_whole and row.line in quoted_lines and (self._id is None or looks_like_id(key)):
            return True
        if len(cells) < 2 or _THOUSANDS.match(self._delimiter.join(cells[:2])):
            return False
        if self._has_prose_comma(row) and not self._is_spaced:
            return False
        if self._id is None:
            return is_whole and (not self._keys or self._is_like_keys(key))
        if not self._keys:
            return is_whole and "9" in char_kinds(key) and " " not in key
        return (is_whole or self._id < self._text) and self._is_like_keys(key, same_length=True)

    def _may_be_record(self, row: Row) -> bool:
        key = self._key_of(row)
        if self._id is None or (
            len(row.cells) > 1 and (self._is_like_keys(key) or looks_like_id(key))
        ):
            return True
        is_prose = self._has_prose_comma(row) and not self._is_spaced
        return len(row.cells) >= self._width and not is_prose

    def _has_prose_comma(self, row: Row) -> bool:
        """In a sentence, a space or the line's end follows a comma."""
        if self._delimiter not in ",;" or len(row.cells) < 2:
            return False
        return row.cells[1].startswith(" ") or row.cells[1:] == [""]

    def _is_like_keys(self, key: str, same_length: bool = False) -> bool:
        wanted = char_kinds(key)
        return any(
            char_kinds(known) == wanted and not (same_length and abs(len(known) - len(key)) > 2)
            for known in reversed(self._keys)
        )

    def _key_of(self, row: Row) -> str:
        has_key = self.key is not None and self.key < len(row.cells)
        return row.cells[self.key or 0].strip() if has_key else ""

    def _without_id(self, row: Row) -> Row:
        if self._id is None:
            return row
        return row._replace(cells=["" if i == self._id else x for i, x in enumerate(row.cells)])


def looks_like_id(cell: str) -> bool:
    """Whether it is like `17` or `C-2024/17`."""
    kinds = char_kinds(cell)
    return "9" in kinds and kinds <= set("9a-_/") and len(cell) < _MAX_KEY_LENGTH
