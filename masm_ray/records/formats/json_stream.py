"""The values of a JSON array, or of JSON documents one after another, a block at a time."""

import codecs
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from masm_ray.errors import MasmError
from masm_ray.records import limits
from masm_ray.records.source import Source

_BETWEEN_VALUES = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder(strict=False)


def stream_values(chunks: Iterator[bytes], source: Source) -> Iterator[list[tuple[int, Any]]]:
    """Each value with its line. After a syntax error no next value can be found, so it is fatal."""
    text = ""
    line = 1
    in_array = False
    for more in itertools.chain(_decoded(chunks, source), [None]):
        text += more or ""
        values = []
        position = counted = 0
        while True:
            gap = _BETWEEN_VALUES.match(text, position)
            position = gap.end() if gap else position
            line += text.count("\n", counted, position)
            counted = position
            if position == len(text):
                break
            if text[position] == ("]" if in_array else "["):
                in_array = not in_array
                position += 1
                continue
            try:
                value, position = _DECODER.raw_decode(text, position)
            except (ValueError, RecursionError):
                if more is not None and len(text) - position <= limits.MAX_RECORD_BYTES:
                    break
                raise MasmError(
                    f"{source} is not valid JSON, or is over the limits on one record, from line "
                    f"{line}."
                ) from None
            values.append((line, value))
        text = text[position:]
        yield values
    if in_array:
        raise MasmError(f"{source} is incomplete: its JSON array is never closed.")


def _decoded(chunks: Iterator[bytes], source: Source) -> Iterator[str]:
    try:
        yield from codecs.iterdecode(chunks, "utf-8")
    except UnicodeError:
        raise MasmError(f"{source} has bytes that are not valid in its encoding.") from None
