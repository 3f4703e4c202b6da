"""Waits for resources that say what they wait for, and end. Ray's own are silent and endless."""

import math
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ray.util.placement_group import placement_group, remove_placement_group

from masm_ray.cluster import ray_internals
from masm_ray.cluster.capacity import Resources, cluster_capacity, fits, live_resources
from masm_ray.cluster.interruption import interruptible
from masm_ray.errors import MasmError

LIMIT_VARIABLE = "MASM_WAIT_SECONDS"
_SECONDS_IF_POSSIBLE = 20 * 60  # a new cloud node must boot and install the project
_SECONDS_IF_IMPOSSIBLE = 60  # enough for a node that is already joining
_SECONDS_BETWEEN_REPORTS = 60
_SECONDS_BETWEEN_LOOKS = 2
_SECONDS_TO_RELEASE = 0.5


def wait_for_resources(
    bundles: Sequence[Resources], what: str, report: Callable[[str], None]
) -> None:
    """Return once all the bundles are free. `what` they are for, such as "training", is shown.

    It reserves and releases them, which makes an autoscaler add nodes.
    """
    wait = _Wait(what, report)
    if fits(bundles, live_resources()[0]):
        return
    group = placement_group([dict(bundle) for bundle in bundles if any(bundle.values())])
    try:
        wait.go_on(bundles)
        while not group.wait(_SECONDS_BETWEEN_LOOKS):
            wait.go_on(bundles)
    finally:
        remove_placement_group(group)
    time.sleep(_SECONDS_TO_RELEASE)  # or the caller's request would be demand for one more node


@contextmanager
def bounded_waits(
    what: str, report: Callable[[str], None], needs_every_actor: bool = False
) -> Iterator[None]:
    """Report and limit, as `wait_for_resources` does, the waits that arise inside the block.

    The job waits when one of its placement groups is not placed, or when no node has room for a
    task or actor and none of that size is running. So a pool that could be larger is not waiting.
    With `needs_every_actor`, it also waits when there is no room to restart any one actor.
    """
    finished, wait = threading.Event(), _Wait(what, report)

    def watch() -> None:
        earlier: list[Resources] = []
        try:
            while not finished.wait(_SECONDS_BETWEEN_LOOKS):
                unmet = _unmet_requests(needs_every_actor)
                # One look proves nothing: Ray's tables lag, and a request may be made anew.
                if unmet and earlier:
                    wait.go_on(unmet)
                elif not (unmet or earlier):
                    wait.start_over()
                earlier = unmet
        except MasmError as error:
            interrupt(error)

    with interruptible() as interrupt:
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()


def _unmet_requests(needs_every_actor: bool) -> list[Resources]:
    if groups := ray_internals.pending_placement_groups():
        return [bundle for group in groups for bundle in group]
    unplaced = ray_internals.unplaced_requests()
    if not unplaced:
        return []
    free = live_resources()[0]
    running = ray_internals.actor_requests("ALIVE") + ray_internals.task_requests("RUNNING")
    pending = ray_internals.actor_requests("PENDING_CREATION", "RESTARTING")
    pending += ray_internals.task_requests("PENDING_NODE_ASSIGNMENT")
    needed = [size for size in pending if size not in running]
    needed += ray_internals.actor_requests("RESTARTING") if needs_every_actor else []
    return [size for size in unplaced if size in needed and not fits([size], free)]


class _Wait:
    def __init__(self, what: str, report: Callable[[str], None]) -> None:
        self._what, self._report, self._chosen_limit = what, report, _chosen_limit()
        self.start_over()

    def start_over(self) -> None:
        self._started, self._reported = time.monotonic(), -math.inf
        self._limit = math.inf

    def go_on(self, bundles: Sequence[Resources]) -> None:
        """Report the wait if that is due, and raise an error if it has lasted too long."""
        waited = time.monotonic() - self._started
        if waited < min(self._limit, self._reported + _SECONDS_BETWEEN_REPORTS):
            return
        limit, reason, advice = _outlook(bundles)
        self._limit, self._reported = self._chosen_limit or limit, waited
        wanted = f"{_described(bundles)} for {self._what}"
        if waited >= self._limit:
            raise MasmError(
                f"Gave up after {_duration(waited)} of waiting for {wanted}: {reason}. "
                f"{advice}, or set {LIMIT_VARIABLE} to wait longer."
            )
        self._report(f"Waiting up to {_duration(self._limit - waited)} for {wanted}: {reason}")


def _outlook(bundles: Sequence[Resources]) -> tuple[float, str, str]:
    """How long the bundles are worth waiting for, why they are not there, and what would help."""
    capacity = cluster_capacity()
    if capacity.addable and fits(bundles, capacity.free + capacity.addable):
        reason, advice = (
            "the autoscaler has to add a node",
            "Check `ray status` and your cloud quota",
        )
        return _SECONDS_IF_POSSIBLE, reason, advice
    if fits(bundles, capacity.total + capacity.addable):
        return _SECONDS_IF_POSSIBLE, "other work is using the cluster", "Stop some of that work"
    reason = "the cluster's nodes cannot hold that, and no autoscaler can add enough"
    return _SECONDS_IF_IMPOSSIBLE, reason, "Add a node"


def _chosen_limit() -> float | None:
    if not (text := os.environ.get(LIMIT_VARIABLE)):
        return None
    if not text.isdecimal() or not int(text):
        raise MasmError(f"{LIMIT_VARIABLE} must be a whole number of seconds above 0, not {text}.")
    return int(text)


def _described(bundles: Sequence[Resources]) -> str:
    """Such as "2 x (1 CPU, 1 GPU)"."""
    sizes = Counter(
        ", ".join(f"{amount:g} {name}" for name, amount in sorted(bundle.items()) if amount)
        for bundle in bundles
    )
    return " and ".join(f"{count} x ({size})" for size, count in sizes.items() if size)


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} minutes" if seconds >= 90 else f"{seconds:.0f} s"
