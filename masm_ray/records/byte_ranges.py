"""Parts of a stored file, read without fetching the bytes around them."""

import codecs
import io
from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO, cast

from masm_ray.records import limits

_LOOK_BACK_BYTES = 1 << 14


def read_range(stream: BinaryIO, start: int, end: int) -> bytes:
    """The bytes from `start` to `end`, or to the file's end if that comes first."""
    stream.seek(start)
    parts = []
    # `read` would fill the stream's buffer too, which on S3 is another megabyte.
    while start < end and (part := cast(io.BufferedReader, stream).read1(end - start)):
        parts.append(part)
        start += len(part)
    return b"".join(parts)


def chunks_in(stream: BinaryIO, span: range) -> Iterator[bytes]:
    """The span's bytes, cut as for a reader of the whole file, and with no byte order mark."""
    size = limits.BLOCK_BYTES
    cuts = range((span.start // size + 1) * size, span.stop, size)
    for start, end in pairwise([span.start, *cuts, span.stop]):
        chunk = read_range(stream, start, end)
        yield chunk if start else chunk.removeprefix(codecs.BOM_UTF8)


def last_line_start(stream: BinaryIO, span: range) -> int | None:
    """The position after the span's last line feed, if it has one."""
    end, size = span.stop, _LOOK_BACK_BYTES
    while end > span.start:
        start = max(end - size, span.start)
        if after := read_range(stream, start, end).rfind(b"\n") + 1:
            return start + after
        end, size = start, min(2 * size, 64 * _LOOK_BACK_BYTES)
    return None
