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
_LONGEST_NUMBER = 64


class InvalidJsonError(MasmError):
    """After a syntax error no next value can be found, so it costs the whole file."""


class JsonStream:
    """A place in a JSON text. `line` is where the value last peeked at starts."""

    def __init__(self, chunks: Iterator[bytes], source: Source) -> None:
        self.line = 1
        self.bytes_read = 0
        self.has_bad_bytes = False  # of the last value
        self._chunks = chunks
        self._source = source
        self._cut = b""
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
        """The whole value that was peeked at. After an error the place has not moved."""
        while True:
            text, start = self._text, self._position
            try:
                value, end = _DECODER.raw_decode(text, start)
            except (ValueError, RecursionError):
                if len(text) - start <= limits.MAX_RECORD_BYTES and self._read_more():
                    continue
                raise self._invalid() from None
            may_be_cut = len(text) - end < _LONGEST_NUMBER and isinstance(value, int | float)
            if may_be_cut and self._read_more():
                continue
            if self._is_damaged:
                self.has_bad_bytes = replace_bad_bytes(text[start:end]) != text[start:end]
            self._position = end
            return value

    def items(self) -> Iterator[None]:
        """Enters an array, and stops at each item. The caller reads it."""
        return self._inside("]", "array")

    def members(self) -> Iterator[str]:
        """Enters an object, and stops at each member's value. The caller reads it."""
        for _ in self._inside("}", "object"):
            key = self.value()
            if not isinstance(key, str) or self.peek() != ":":
                raise self._invalid()
            self._position += 1
            self.peek()
            yield key

    def outermost(self) -> Iterator[None]:
        """Stops at each item of an array, or at each of several values one after another."""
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
        """At least doubles what is unread, so that a long value is parsed few times."""
        texts, added = [self._text[self._position :]], 0
        for chunk in self._chunks:
            self.bytes_read += len(chunk)
            data = self._cut + chunk
            try:
                text, used = codecs.utf_8_decode(data, "strict", False)
            except UnicodeDecodeError:
                text, used = codecs.utf_8_decode(data, "surrogateescape", False)
                self._is_damaged = True
            self._cut = data[used:]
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
