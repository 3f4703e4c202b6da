"""`map` as Ray tasks, for short jobs around a run's main work, such as those of a commit."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import ray

from masm_ray.cluster.connection import this_node
from masm_ray.storage.backend import StoreUnreachableError

RETRIES = 5


def retry_options() -> dict[str, Any]:
    """A task runs again if it loses its process or its node, or if its node lost the store."""
    return {"max_retries": RETRIES, "retry_exceptions": [StoreUnreachableError]}


@dataclass(frozen=True)
class TaskMap:
    """The tasks reserve no CPU, so they never wait for one, nor make an autoscaler add a node."""

    at_once: int
    on_this_node: bool = False

    def __call__[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], /
    ) -> Iterator[Result]:
        if len(items) <= 1:
            yield from map(function, items)
            return
        task = _CALL.options(label_selector=this_node() if self.on_this_node else None)
        shared = ray.put(function)
        started = (task.remote(shared, item) for item in items)
        running = deque(islice(started, self.at_once))
        try:
            while running:
                result = ray.get(running[0])
                running.popleft()
                running.extend(islice(started, 1))
                yield result
        finally:
            for each in running:
                ray.cancel(each)


def _call(function: Callable[[Any], Any], item: Any) -> Any:
    return function(item)


_CALL = ray.remote(num_cpus=0, scheduling_strategy="SPREAD", **retry_options())(_call)
