"""Many small pieces of one S3 object, in few requests that run in parallel."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from masm_ray.storage.s3_client import request
from masm_ray.storage.s3_errors import PastTheEndError, PreconditionFailedError

_REQUESTS_AT_ONCE = 16
_WIDEST_GAP_BYTES = 32 << 10  # Reading through a gap this small is cheaper than another request.
_LONGEST_SPAN_BYTES = 4 << 20


@dataclass
class _Span:
    """What one request asks for, and the positions of the ranges that it covers."""

    start: int
    end: int
    members: list[int] = field(default_factory=list)


def read_ranges(address: str, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
    pieces = [b""] * len(ranges)
    etags = set()

    def fetch(span: _Span) -> None:
        last = max(span.start, span.end - 1)  # HTTP has no empty range.
        try:
            answer = request("get_object", address, Range=f"bytes={span.start}-{last}")
        except PastTheEndError:
            return
        etags.add(answer["ETag"])
        for member in span.members:
            start, end = ranges[member]
            pieces[member] = answer["Body"][start - span.start : end - span.start]

    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as threads:
        list(threads.map(fetch, _spans(ranges), buffersize=4 * _REQUESTS_AT_ONCE))
    if len(etags) > 1:
        raise PreconditionFailedError.at(address)
    return pieces


def _spans(ranges: Sequence[tuple[int, int]]) -> list[_Span]:
    spans: list[_Span] = []
    for member, (start, end) in sorted(enumerate(ranges), key=lambda item: item[1]):
        if (
            not spans
            or start > spans[-1].end + _WIDEST_GAP_BYTES
            or end > spans[-1].start + _LONGEST_SPAN_BYTES
        ):
            spans.append(_Span(start, end))
        spans[-1].end = max(spans[-1].end, end)
        spans[-1].members.append(member)
    return spans
