"""Running one long piece of work, such as a fit, as a Ray task."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ray

from masm_ray.cluster.callbacks import Callbacks
from masm_ray.cluster.capacity import Resources, cluster_capacity
from masm_ray.cluster.connection import live_nodes, this_node
from masm_ray.cluster.device import use_assigned_gpu
from masm_ray.cluster.placement import Gpu, free_place, gpu_node_to_start
from masm_ray.cluster.ray_internals import usable_cores
from masm_ray.cluster.task_errors import plain_task_errors
from masm_ray.cluster.waiting import wait_for_resources
from masm_ray.errors import MasmError
from masm_ray.notices import Listener, give_notice, notices_sent_to

_ATTEMPTS = 3
_SECONDS_TO_START = 60
_THREADS_WITHOUT_CPUS = 2
# Idle threads would spin, which makes a fit several times slower on cores that other work shares.
_NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}
_LOSSES = (
    ray.exceptions.WorkerCrashedError,
    ray.exceptions.NodeDiedError,
    ray.exceptions.OutOfMemoryError,
    ray.exceptions.ObjectLostError,
    ray.exceptions.RayActorError,
)


class LostTaskError(MasmError):
    """The cluster, not the input, is at fault."""


class _NotStartedError(Exception):
    pass


def run_as_task[T](
    prepare: Callable[[Callbacks], Callable[[], T]], what: str, gpu: Gpu, report: Listener
) -> T:
    """Run the work that `prepare` gives, sized from what is free. Its notices are given here.

    `what` it does, such as "fitting", names it in messages and in Ray's dashboard.
    """
    for attempts_left in reversed(range(_ATTEMPTS)):
        place = _place(what, gpu, report)
        # Ray's own retry would wait for ever for the resources of a node that is gone.
        try:
            return _attempt(prepare, what, place, report)
        except _LOSSES as error:
            out_of_memory = isinstance(error, ray.exceptions.OutOfMemoryError)
            problem = "ran out of memory" if out_of_memory else "lost its process or its node"
        except _NotStartedError:
            problem = f"found its resources still taken after {_SECONDS_TO_START} s"
        if attempts_left:
            report(f"The Ray task for {what} {problem}, so it is started again")
    raise LostTaskError(
        f"The Ray task for {what} failed {_ATTEMPTS} times, and the last time it {problem}: see "
        "`ray status` and Ray's logs."
    )


def _place(what: str, gpu: Gpu, report: Listener) -> Resources:
    """Empty if the task must share the caller's node."""
    if wanted := gpu_node_to_start(capacity := cluster_capacity(), gpu):
        wait_for_resources([wanted], what, report)
        capacity = cluster_capacity()
    while (place := free_place(capacity, gpu)) is None:
        # A request for a CPU could start a GPU node, or wait for replicas that never end.
        if live_nodes(only_this=True)[0].get("CPU"):
            return {}
        wait_for_resources([{"CPU": 1}], what, report)
        capacity = cluster_capacity()
    return place


def _attempt[T](
    prepare: Callable[[Callbacks], Callable[[], T]], what: str, place: Resources, report: Listener
) -> T:
    resources = dict(place)
    cpus, gpus = int(resources.pop("CPU", 0)), resources.pop("GPU", 0)

    def started(node: str, threads: int) -> Callable[[], T]:
        given = f"{threads} thread{'s' * (threads > 1)}{' and a GPU' * bool(gpus)}"
        report(f"{what.capitalize()} as a Ray task on {node}, with {given}")
        return prepare(callbacks)

    with Callbacks() as callbacks:
        task = (_IN_OWN_PROCESS if gpus else _IN_ANY_PROCESS).options(
            name=what,
            num_cpus=cpus,
            num_gpus=gpus,
            resources=resources,
            runtime_env={"env_vars": _NO_SPINNING},
            label_selector=None if place else this_node(),
        )
        stubs = callbacks.stub(started), callbacks.stub(give_notice)
        running = task.remote(cpus or _THREADS_WITHOUT_CPUS, *stubs)
        try:
            if not callbacks.answer_one(running, _SECONDS_TO_START) and _is_pending(running):
                raise _NotStartedError
            while callbacks.answer_one(running):
                pass
        except BaseException:
            ray.cancel(running, force=True)
            raise
        with plain_task_errors():
            result: T = ray.get(running)
            return result


def _is_pending(task: Any) -> bool:
    return not ray.wait([task], timeout=0, fetch_local=False)[0]


def _run[T](cpus: int, started: Callable[[str, int], Callable[[], T]], notify: Listener) -> T:
    threads = min(cpus, usable_cores())  # a node may declare more CPUs than it has
    work = started(ray.util.get_node_ip_address(), threads)
    use_assigned_gpu()
    try:
        with _threads(threads), notices_sent_to(notify):
            return work()
    except MasmError, ray.exceptions.RayError:
        raise
    except Exception as error:
        # Ray keeps a task's error in its logs and dashboard, and a library's may quote a record.
        place = "".join(traceback.format_tb(error.__traceback__))
        raise RuntimeError(f"{type(error).__name__} at\n{place}") from None


@contextmanager
def _threads(count: int) -> Iterator[None]:
    """OMP_NUM_THREADS is read only once, and the process may have run other tasks before."""
    import torch
    from threadpoolctl import threadpool_limits

    before = torch.get_num_threads()
    with threadpool_limits(count):
        torch.set_num_threads(count)
        try:
            yield
        finally:
            torch.set_num_threads(before)


# A reused process has its imports and its model ready, but only its end frees a GPU.
_IN_ANY_PROCESS = ray.remote(max_retries=0)(_run)
_IN_OWN_PROCESS = ray.remote(max_retries=0, max_calls=1)(_run)
