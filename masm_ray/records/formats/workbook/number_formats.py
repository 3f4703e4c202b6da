"""The number formats of a sheet's cells, and the numbers that they pad with zeros."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from masm_ray.records.formats.workbook.book import Book
from masm_ray.records.formats.workbook.sheet import Sheet
from masm_ray.records.typed_cells import BUILT_IN

_TOKEN = re.compile(
    r'(?P<digit>[0#])|"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|(?P<plain>[-+/:() ]|[^\x00-\x7f])'
    r"|[_*].|\[(?:\$-\w+|[a-zA-Z]{3,7})\]|(?P<end>;)|(?P<other>.)"  # Spacing, a locale, a colour.
)


class NumberFormats:
    """Without `every`, it has only the formats that pad with zeros, which most sheets lack."""

    def __init__(self, book: Book, sheet: Sheet, every: bool) -> None:
        top, left = sheet.cells.start or (0, 0)
        height, width = sheet.cells.height, sheet.cells.width
        grid = np.zeros((height, width), np.uint16)
        numbers: dict[str | None, int] = {None: 0}

        def found(row: int, column: int, code: str) -> None:
            if 0 <= row - top < height and 0 <= column - left < width:
                grid[row - top, column - left] = numbers.setdefault(code, len(numbers))

        book.find_formats(sheet.name, _is_set if every else _template, found)
        for first, last, column in sheet.merges if len(numbers) > 1 else ():
            if 0 <= first - top < height and 0 <= column - left < width:
                grid[first - top : last - top + 1, column - left] = grid[first - top, column - left]
        self._top, self._grid, self._codes = top, grid, np.array(list(numbers), object)

    def of(self, rows: np.ndarray, index: int) -> list[str | None] | None:
        """None if no cell of the column has a format."""
        numbers = self._grid[rows - self._top, index]
        return list(self._codes[numbers].tolist()) if numbers.any() else None


def padded(value: Any, code: str | None) -> str | None:
    """A whole number as a format such as `00000` or `"A-"000` shows it; otherwise None."""
    template = _template(code) if code else None
    if not template or type(value) not in (int, float) or not 0 <= value < 1e15 or value % 1:
        return None
    digits, text = str(int(value)).zfill(template.zeros), ""
    # Placeholders are filled from the right, and the first takes all the digits that are left.
    for count, literal in template.groups[:0:-1]:
        text, digits = digits[-count:] + literal + text, digits[:-count]
    return template.prefix + digits + template.groups[0][1] + text


class _Template(NamedTuple):
    """Each group is a number of placeholders, and the literal text after them."""

    zeros: int
    prefix: str
    groups: list[tuple[int, str]]


@lru_cache(1024)
def _template(code: str) -> _Template | None:
    """None unless the format pads with zeros."""
    zeros, prefix, groups = 0, "", list[tuple[int, str]]()
    for token in _TOKEN.finditer(code):
        if token["end"]:
            break
        if token["other"]:
            return None
        literal = token["quoted"] or token["escaped"] or token["plain"] or ""
        if token["digit"]:
            zeros += token["digit"] == "0"
            count = groups.pop()[0] if groups and not groups[-1][1] else 0
            groups.append((count + 1, ""))
        elif groups:
            groups[-1] = (groups[-1][0], groups[-1][1] + literal)
        else:
            prefix += literal
    return _Template(zeros, prefix, groups) if zeros > 1 else None


def _is_set(code: str) -> bool:
    return code.casefold() not in ("", "general", f"{BUILT_IN}0")
