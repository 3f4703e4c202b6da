"""A document's bytes, held whole, and the refusal to read one."""

from collections.abc import Iterable

from masm_ray.records import limits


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
