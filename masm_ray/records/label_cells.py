"""Taking one cell apart: a list written as text, or names with separators between them."""

import ast
import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from masm_ray.records.cells import value_as_text
from masm_ray.records.label_names import label_key, label_spelling

# Strongest first. Class names seldom hold the first three, and often hold the others.
STRONG = tuple(map(re.compile, (r"[\r\n\t]+", "[;；]", "[|｜]")))
COMMAS = tuple(map(re.compile, ("[,，]", "[、､]")))
FAINT = tuple(map(re.compile, ("[/／]", "[+＋]", r"(?<=[一-鿿])[ 　]+(?=[一-鿿])")))
ANY_SEPARATOR = re.compile("|".join(each.pattern for each in (*STRONG, *COMMAS, *FAINT)))

# A cell with more is prose, and searching it for names would take long.
_MAX_SEPARATORS = 100
_PARENTHESES = re.compile(r"[(（][^()（）\n]*[)）]")
_SPACED_MARK = re.compile(r" ?([;|,、/+]) ?")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|“[^”]*”|‘[^’]*’""")
_BRACKETED = re.compile(r"\[([^\[\]]*)\]|【([^【】]*)】")


class Piece(NamedTuple):
    text: str
    is_name: bool


@lru_cache(maxsize=100_000)
def cell_key(text: str) -> str:
    """Like `label_key`, but a space beside a separator does not matter either."""
    return _SPACED_MARK.sub(r"\1", label_key(text))


def as_cell(labels: list[str]) -> str:
    """The labels as one cell that reads back as the same labels."""
    if any(separator.search(label) for label in labels for separator in STRONG):
        return json.dumps(labels, ensure_ascii=False)
    return "; ".join(labels)


def written_list(cell: str) -> list[str] | None:
    """The items of a list as JSON, Python or NumPy writes it; None if the cell is not one."""
    cell = cell.strip()
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
        return None
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(cell), list):
            return _labels(items)
    # NumPy leaves the commas out, so Python's parser would join all the items into one.
    quoted = _QUOTED.findall(cell)
    if quoted and not _QUOTED.sub("", cell[1:-1]).strip(",， \r\n"):
        return _labels(list(map(_unquoted, quoted)))
    return None


def without_brackets(cell: str) -> str:
    """`[rent, wages]` is a list that lost its quotes."""
    match = _BRACKETED.fullmatch(cell.strip())
    return (match[1] or match[2] or "") if match else cell


def bounds(text: str, separator: re.Pattern[str]) -> list[tuple[int, int]]:
    """Where each part between separators starts and ends. None in parentheses counts."""
    masked = _PARENTHESES.sub(lambda match: "_" * len(match[0]), text)
    edges = [0, *(at for mark in separator.finditer(masked) for at in mark.span()), len(text)]
    parts = [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if text[a:b].strip()]
    return parts if len(parts) <= _MAX_SEPARATORS else [(0, len(text))]


def find_names(
    text: str, separator: re.Pattern[str], worth: Callable[[str], int], whole: bool = True
) -> list[Piece]:
    """The text as names and the runs between them, with the most worth in the fewest names.

    `worth` is given a `cell_key`, and is 0 for what is no name. The text itself may be a name only
    if `whole` is set.
    """
    parts = bounds(text, separator)
    # For each number of parts: the best score, and the end of each piece with whether it is a name.
    best: list[tuple[tuple[int, int], tuple[tuple[int, bool], ...]]] = [((0, 0), ())]
    for end in range(1, len(parts) + 1):
        options = [(best[-1][0], (*best[-1][1], (end, False)))]
        for start in range(0 if whole or end < len(parts) else 1, end):
            if value := worth(cell_key(text[parts[start][0] : parts[end - 1][1]])):
                (total, names), ends = best[start]
                options.append(((total + value * (end - start), names - 1), (*ends, (end, True))))
        best.append(max(options, key=lambda option: option[0]))
    pieces, start = [], 0
    for (end, is_name), (_, name_follows) in pairwise([*best[-1][1], (0, True)]):
        if is_name or name_follows:
            pieces.append(Piece(text[parts[start][0] : parts[end - 1][1]].strip(), is_name))
            start = end
    return pieces


def _unquoted(item: str) -> str:
    if "\\" in item:
        with suppress(ValueError, SyntaxError):
            return str(ast.literal_eval(item))
    return item[1:-1]


def _labels(items: list[object]) -> list[str]:
    # JSON may escape half of a character, which is not valid text.
    texts = ((value_as_text(item) or "").encode(errors="replace").decode() for item in items)
    return list(filter(None, map(label_spelling, texts)))
