"""Independent pieces of work, for code that does not care whether threads or Ray run them."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

REQUESTS_AT_ONCE = 32  # for work that mostly waits on a store


class MapTasks(Protocol):
    """As `map`. The function and the items must pickle, and a task may run more than once."""

    def __call__[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], /
    ) -> Iterator[Result]: ...


def in_threads[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    threads: int | None = None,
    ahead: int | None = None,
) -> Iterator[Result]:
    """By default with a thread a core, each of which may be two results `ahead` of the caller.

    After a failure, the items not yet begun are dropped.
    """
    if len(items) <= 1:
        yield from map(function, items)
        return
    threads = threads or os.process_cpu_count() or 1
    with ThreadPoolExecutor(threads) as executor:
        yield from executor.map(function, items, buffersize=ahead or 2 * threads)
