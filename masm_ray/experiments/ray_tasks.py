"""A grid's runs as Ray tasks. Results come back to the driver, which alone writes."""

import sys
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import ray

from masm_ray.bulk.pool import Workload, plan_pool
from masm_ray.cluster import connect, live_nodes, plain_task_errors, this_node
from masm_ray.cluster.capacity import Capacity
from masm_ray.cluster.device import use_assigned_gpu
from masm_ray.cluster.waiting import bounded_waits
from masm_ray.experiments.grid import Conditions, Run
from masm_ray.experiments.sharing import DataSet
from masm_ray.experiments.trial import run_trial
from masm_ray.notices import give_notice
from masm_ray.storage import Location


def run_trials_on_ray(
    jobs: Sequence[tuple[Run, DataSet, Conditions, Hashable]],
    address: str | None,
    workers: int | None,
) -> Iterator[tuple[Run, dict[str, Any]]]:
    _, data, conditions, _ = jobs[0]
    vectors = Location.of(conditions.vectors) if conditions.vectors else None
    local = data.records.is_local or bool(vectors and vectors.is_local and vectors.exists())
    with (
        connect(address, logical_cpus=workers),
        plain_task_errors(),
        bounded_waits("experiments", give_notice),
    ):
        # Only the driver's node can see its files.
        nodes = live_nodes(only_this=local)
        # Trials are sized as a bulk run would be that had endless work for the teacher.
        pool = plan_pool(Capacity(nodes, nodes, []), Workload(sys.maxsize, 1.0), workers)
        size = pool.teachers or pool.students
        # A process cannot change its GPU, so one that had a GPU is not used again.
        task = ray.remote(max_calls=1 if pool.teachers else 0)(_trial).options(
            num_cpus=min(pool.cpus_each, max(node.get("CPU", 0) for node in nodes)),
            num_gpus=pool.gpus_each,
            label_selector=this_node() if local else None,
        )
        waiting, running = list(reversed(jobs)), dict[Any, Run]()
        while waiting or running:
            while waiting and len(running) < size:
                job = waiting.pop()
                running[task.remote(*job)] = job[0]
            (done,), _ = ray.wait(list(running))
            yield running.pop(done), ray.get(done)


def _trial(*job: Any) -> dict[str, Any]:
    use_assigned_gpu()
    return run_trial(*job)
