"""Translating an error, a notice or the reason for a rejection."""

import re
from typing import NamedTuple

from masm_ray.translation.catalogue import CATALOGUE, CHINESE
from masm_ray.translation.template import QUOTED, Template

# Messages quote each other less deeply than this. The limit keeps the time linear.
_MAX_DEPTH = 5
_MAX_LIST_ITEMS = 100
_TEMPLATES = [
    (Template(english), chinese)
    for section in ("messages", "assembled", "libraries")
    for english, chinese in CATALOGUE[section].items()
]
_CONNECTIVES = CATALOGUE["connectives"]
_QUOTED_OR_CONNECTIVE = re.compile(
    f"({QUOTED}|{'|'.join(map(re.escape, sorted(_CONNECTIVES, key=len, reverse=True)))})", re.DOTALL
)


class _Translation(NamedTuple):
    text: str
    letters: int = 0
    """How much of the English it accounts for."""


def translated(message: str, language: str) -> str:
    """The message in `language`, "en" or "zh". One that is not in the catalogue stays as it is.

    >>> translated("Line 3 of a.csv cannot be read: the text is empty.", "zh")
    '无法读取a.csv 第 3 行：文本为空。'
    """
    return _message(message, _MAX_DEPTH).text if language == CHINESE else message


def _message(english: str, depth: int) -> _Translation:
    """A message that quotes another fits the templates of both, so the fuller reading wins."""
    best = _Translation(english)
    for template, chinese in _TEMPLATES if depth else ():
        if (values := template.values_in(english)) is None:
            continue
        inner = {name: _value(values[name], kind, depth) for name, kind in template.kinds.items()}
        letters = template.letters + sum(each.letters for each in inner.values())
        if letters > best.letters:
            texts = {name: each.text for name, each in inner.items()}
            best = _Translation(chinese.format_map(texts), letters)
    return best


def _value(english: str, kind: str, depth: int) -> _Translation:
    """Only a placeholder that is marked is translated: any other may hold a user's name."""
    if kind == "message":
        return _message(english, depth - 1)
    if kind != "list":
        return _Translation(english)
    pieces = _QUOTED_OR_CONNECTIVE.split(english, maxsplit=2 * _MAX_LIST_ITEMS)
    items = [_list_item(piece) for piece in pieces if piece]
    return _Translation("".join(each.text for each in items), sum(each.letters for each in items))


def _list_item(english: str) -> _Translation:
    if english in _CONNECTIVES:
        return _Translation(_CONNECTIVES[english])
    if english[0] == english[-1] == "'":
        return _Translation(f"“{english[1:-1]}”")
    return _message(english, 1)
