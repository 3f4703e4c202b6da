"""UTF-8 that may hold bad bytes, as lines and as text."""

import re
from collections.abc import Iterator

from masm_ray.records import limits

# Stands in for a line that is too long to hold. Neither byte occurs in UTF-8.
OVERSIZED_LINE = b"\xfe\xfe"
_ESCAPED_BYTE = re.compile("[\ud800-\udfff]")
_OPENING_FENCE = re.compile(rb"\s*```\w*[ \t]*(?=[\r\n])")


def without_code_fence(first: bytes, others: Iterator[bytes]) -> Iterator[bytes]:
    """Blank out the Markdown code fence that may surround a file pasted from a chat."""
    if fence := _OPENING_FENCE.match(first):
        held = b"\n" * fence[0].count(b"\n") + first[fence.end() :]
        for chunk in others:
            yield held
            held = chunk
        yield held.rstrip().removesuffix(b"```")
    else:
        yield first
        yield from others


def whole_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Cut the chunks again so that each ends with a line break, the last one included."""
    unfinished = b""
    oversized = False
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if not end:
            oversized |= len(unfinished) + len(chunk) > limits.MAX_RECORD_BYTES
            unfinished = OVERSIZED_LINE if oversized else unfinished + chunk
            continue
        start = chunk.find(chunk[end - 1]) if oversized else 0
        yield b"".join((unfinished, memoryview(chunk)[start:end]))
        unfinished, oversized = chunk[end:], False
    if unfinished:
        yield unfinished + b"\n"


def decode(data: bytes) -> str:
    """Bytes that are not UTF-8 become lone surrogates, which `replace_bad_bytes` finds."""
    return data.decode(errors="surrogateescape")


def replace_bad_bytes(text: str) -> str:
    return text if text.isascii() else _ESCAPED_BYTE.sub("\ufffd", text)


def utf8_length(text: str) -> int:
    """Without outer spaces. Per byte, Chinese and English say about as much as each other."""
    return len(text.strip().encode(errors="replace"))
