"""What the document readers share: reading a file into memory, and rejecting it."""

from collections.abc import Iterable

from masm_ray.records import limits


class Unreadable(Exception):
    """Its message becomes the record's `problem`. The other records are read as usual."""


def read_all(
    chunks: Iterable[bytes], limit: int, problem: str = limits.OVERSIZED_DOCUMENT
) -> bytes:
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
