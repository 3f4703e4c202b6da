"""Backslash escapes, as database dumps have them. In ordinary CSV a backslash is only text."""

import re
from enum import Enum

_ESCAPE = re.compile(r'\\(\r\n|.)|""', re.DOTALL)
_MEANINGS = {
    **dict(zip("nrtbfv0Z", "\n\r\t\b\f\v\0\x1a", strict=True)),
    **{mark: mark for mark in (*"\\\"',;|\t\r\n", "\r\n")},
}
# A backslash that cannot be an escape: before another letter, or in `C:\new` or `\\host\new`.
_LITERAL = re.compile(
    rb"""\\(?:[^nrtbfv0ZN"',;|\t\r\n]|N[^,;|\t\r\n]|(?<=\b[C-Hc-h]:\\)[a-z]{2})"""
)
_HOST = re.compile(rb"""\x01(?<![^\s",;|]\x01)[\w.-]++\\[a-z]{2}""")
# A line break or a doubled backslash, other than as in `ORG\tom` and `\\host`.
_TSV_ESCAPE = re.compile(rb"\\(?:[nrt][^a-z]|(?<=[a-z.,!?]\\)[nrt]|(?<=[\w:]\\)\\[^\W_]{2})")
# An escaped line break follows a sentence or a word, unlike a backslash that ends a path.
_ESCAPED_BREAK = re.compile(rb"(?:[.!?:]|\xe3\x80\x82| [a-z]{3,20},?) ?\r?\\\n")
_SAMPLE_BYTES = 1 << 16


class Escapes(Enum):
    NONE = "none"
    QUOTES = "quotes"  # Only `\"` within quotes, as PHP and some exporters write.
    ALL = "all"


def unescaped(cell: str, escapes: Escapes, is_quoted: bool) -> str:
    if cell == "\\N" and escapes is Escapes.ALL and not is_quoted:
        return ""
    meanings = _MEANINGS if escapes is Escapes.ALL else {'"': '"'}

    def meaning(found: re.Match[str]) -> str:
        return '"' if is_quoted and not found[1] else meanings.get(found[1], found[0])

    return _ESCAPE.sub(meaning, cell)


def has_literal_backslash(data: bytes) -> bool:
    data = data.replace(b"\\\\", b"\x01")
    return bool(_LITERAL.search(data) or _HOST.search(data))


def looks_like_dump(data: bytes, delimiter: str) -> bool | None:
    """Whether the backslashes are a database dump's escapes, or None if `data` does not show."""
    start = max(data.find(b"\\") - 32, 0)
    sample = data[start : start + _SAMPLE_BYTES]
    if has_literal_backslash(sample):
        return False
    head = data[: start + _SAMPLE_BYTES] if b"\\N" in sample or b"\\\n" in sample else b""
    shown = (
        (delimiter == "\t" and _TSV_ESCAPE.search(sample))
        or (head and _has_null(head, delimiter))
        or (head and _ESCAPED_BREAK.search(sample) and _escapes_every_break(head))
    )
    return (not has_literal_backslash(data)) if shown else None


def _has_null(data: bytes, delimiter: str) -> bool:
    r"""Whether a cell is an unquoted `\N`. A file with CRLF may come from a spreadsheet."""
    unquoted = b'"'.join(data.split(b'"')[::2]).replace(delimiter.encode(), b"\n")
    return b"\r\n" not in unquoted and b"\\N" in unquoted.splitlines()


def _escapes_every_break(data: bytes) -> bool:
    """MySQL puts a backslash before each line break within quotes."""
    quoted = b'"'.join(data.split(b'"')[1:-1:2])
    return 0 < quoted.count(b"\n") == quoted.count(b"\\\n")
