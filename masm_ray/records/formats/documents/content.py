"""A document's bytes, held whole, and the refusal to read one."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from masm_ray.records import limits
from masm_ray.records.columns import Columns
from masm_ray.records.decoding import utf8_chunks
from masm_ray.records.source import Source

# The error handler that `decoding` registers. It leaves a lone surrogate for a bad byte.
KEEP_BAD_BYTES = "masm_keep_bad"
TOO_DEEP = f"the document is nested over the limit of {limits.MAX_MARKUP_DEPTH:,} levels"


class Unreadable(Exception):
    """It costs one record, so it is a reason to reject and not an error."""


def whole(chunks: Iterable[bytes], limit: int, problem: str = limits.OVERSIZED_DOCUMENT) -> bytes:
    kept = []
    for chunk in chunks:
        if (limit := limit - len(chunk)) < 0:
            raise Unreadable(problem)
        kept.append(chunk)
    return b"".join(kept)


def is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def unpacked_chunks(source: Source) -> Iterator[bytes]:
    """The bytes as they were saved, for a format that states its own encoding."""
    return utf8_chunks(replace(source, columns=Columns(encoding="utf-8")))
