"""JSON of any size, read a value at a time."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from masm_ray.errors import MasmError
from masm_ray.records import limits
from masm_ray.records.lines import replace_bad_bytes
from masm_ray.records.source import Source

_BETWEEN_VALUES = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder(strict=False)
_MAX_NUMBER_LENGTH = 64


class InvalidJsonError(MasmError):
    """The next value cannot be found after a syntax error, so the whole file is refused."""


class JsonStream:
    """A cursor in a JSON text. `line` is the first line of the value last peeked at."""

    def __init__(self, chunks: Iterator[bytes], source: Source) -> None:
        self.line = 1
        self.bytes_read = 0
        self.has_bad_bytes = False  # of the last value
        self._chunks = chunks
        self._source = source
        self._partial_character = b""
        self._text = ""
        self._position = self._counted = 0
        self._is_damaged = False

    def peek(self) -> str:
        """The next value's first character, or a closing bracket; empty at the end."""
        while True:
            text = self._text
            gap = _BETWEEN_VALUES.match(text, self._position)
            self._position = position = gap.end() if gap else self._position
            self.line += text.count("\n", self._counted, position)
            self._counted = position
            if position < len(text) or not self._read_more():
                return text[position : position + 1]

    def value(self) -> Any:
        """Parse the value that was peeked at. An error leaves the cursor where it was."""
        while True:
            text, start = self._text, self._position
            try:
                value, end = _DECODER.raw_decode(text, start)
            except ValueError, RecursionError:
                if len(text) - start <= limits.MAX_RECORD_BYTES and self._read_more():
                    continue
                raise self._invalid() from None
            may_be_cut = len(text) - end < _MAX_NUMBER_LENGTH and isinstance(value, int | float)
            if may_be_cut and self._read_more():
                continue
            if self._is_damaged:
                self.has_bad_bytes = replace_bad_bytes(text[start:end]) != text[start:end]
            self._position = end
            return value

    def items(self) -> Iterator[None]:
        """Enter an array, and yield with the cursor at each item, which the caller must read."""
        return self._inside("]", "array")

    def members(self) -> Iterator[str]:
        """Enter an object, and yield each key with the cursor at its value, as `items` does."""
        for _ in self._inside("}", "object"):
            key = self.value()
            if not isinstance(key, str) or self.peek() != ":":
                raise self._invalid()
            self._position += 1
            self.peek()
            yield key

    def outermost(self) -> Iterator[None]:
        """Yield at each top-level value, or at each of its items if it is an array."""
        while first := self.peek():
            yield from self.items() if first == "[" else [None]

    def _inside(self, closing: str, kind: str) -> Iterator[None]:
        self._position += 1
        while (first := self.peek()) != closing:
            if not first:
                raise InvalidJsonError(
                    f"{self._source} is incomplete: its JSON {kind} is never closed."
                )
            yield
        self._position += 1

    def _read_more(self) -> bool:
        """At least double the unread text, so that a long value is parsed only a few times."""
        texts, added = [self._text[self._position :]], 0
        for chunk in self._chunks:
            self.bytes_read += len(chunk)
            data = self._partial_character + chunk
            try:
                text, used = codecs.utf_8_decode(data, "strict", False)
            except UnicodeDecodeError:
                text, used = codecs.utf_8_decode(data, "surrogateescape", False)
                self._is_damaged = True
            self._partial_character = data[used:]
            texts.append(text)
            if (added := added + len(text)) > len(texts[0]):
                break
        if added:
            self._text, self._position, self._counted = "".join(texts), 0, 0
        return bool(added)

    def _invalid(self) -> InvalidJsonError:
        return InvalidJsonError(
            f"{self._source} is not valid JSON, or is over the limits on one record, from line "
            f"{self.line}."
        )
