"""Translating an error, a notice or the reason for a rejection."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from masm_ray.translation.catalogue import CATALOGUE, CHINESE
from masm_ray.translation.template import QUOTED, Template

# Our own messages stay far below these limits, which keep the time linear whatever a name holds.
_MAX_DEPTH = 6
_MAX_PASSES = 30
_MAX_LIST_PIECES = 200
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
    'a.csv 第 3 行无法读取：文本为空。'
    """
    if language != CHINESE:
        return message
    return _Translator(_MAX_PASSES * len(message)).message(message, _MAX_DEPTH).text


@dataclass
class _Translator:
    characters_left: int
    """How much more text it may compare with the catalogue."""

    def message(self, english: str, depth: int) -> _Translation:
        """A message that quotes another fits the templates of both, so the fuller reading wins."""
        best = _Translation(english)
        if not depth or len(english) > self.characters_left:
            return best
        self.characters_left -= len(english)
        for template, chinese in _TEMPLATES:
            if (values := template.values_in(english)) is None:
                continue
            inner = {
                name: self._value(values[name], kind, depth - 1)
                for name, kind in template.kinds.items()
            }
            letters = template.letters + sum(each.letters for each in inner.values())
            if letters > best.letters:
                texts = {name: each.text for name, each in inner.items()}
                best = _Translation(chinese.format_map(texts), letters)
        return best

    def _value(self, english: str, kind: str, depth: int) -> _Translation:
        """Only a placeholder that is marked is translated: any other may hold a user's name."""
        if kind == "message":
            return self.message(english, depth)
        if kind != "list":
            return _Translation(english)
        pieces = _QUOTED_OR_CONNECTIVE.split(english, maxsplit=_MAX_LIST_PIECES)
        items = [self._list_item(piece, depth) for piece in pieces if piece]
        letters = sum(each.letters for each in items)
        return _Translation("".join(each.text for each in items), letters)

    def _list_item(self, english: str, depth: int) -> _Translation:
        if english in _CONNECTIVES:
            return _Translation(_CONNECTIVES[english])
        if english[0] == english[-1] == "'":
            return _Translation(f"“{english[1:-1]}”")
        return self.message(english, depth)
