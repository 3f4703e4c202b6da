"""Overlapping two stages that both release the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor


def one_ahead[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """`map`, with a thread at work on the next item while the caller has this one."""
    with ThreadPoolExecutor(1) as thread:
        current = None
        for item in items:
            following = thread.submit(work, item)
            if current:
                yield current.result()
            current = following
        if current:
            yield current.result()
