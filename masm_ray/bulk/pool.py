"""How many actors classify, and what each reserves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from masm_ray.effort import Effort

WORKER_MEMORY = 2**30  # torch, the teacher and a batch
WORKERS_PER_GPU = 4  # they also tokenise and run the student, so one cannot keep a GPU busy


@dataclass(frozen=True)
class Pool:
    size: int
    available_now: int  # the rest wait for an autoscaler to add nodes
    cpus_each: int  # Ray also sets OMP_NUM_THREADS from this
    gpus_each: float


def plan_pool(
    nodes: Sequence[Mapping[str, float]], effort: Effort, workers: int | None = None
) -> Pool:
    """Share out the nodes' resources: a worker a core, as far as memory and GPUs allow."""
    with_gpus = [node for node in nodes if node.get("GPU") and node.get("CPU")]
    if with_gpus and effort is not Effort.FAST:
        gpus = sum(int(node["GPU"]) for node in with_gpus)
        most = sum(
            min(_most_workers(node), int(node["GPU"]) * WORKERS_PER_GPU) for node in with_gpus
        )
        size = workers or most
        sharing = min(-(-size // gpus), WORKERS_PER_GPU)
        # Rounded down to Ray's precision, so that the shares of a GPU never add up to over 1.
        return Pool(size, min(size, most), 1, 10_000 // sharing / 10_000)
    cpus = max(1, sum(int(node.get("CPU", 0)) for node in nodes))
    size = workers or max(1, sum(map(_most_workers, nodes)))
    # Spare cores become threads, on one machine, where it is certain that the workers then fit.
    cpus_each = max(1, cpus // size) if len(nodes) == 1 else 1
    return Pool(size, min(size, cpus), cpus_each, 0)


def _most_workers(node: Mapping[str, float]) -> int:
    return min(int(node.get("CPU", 0)), max(1, int(node.get("memory", 0) // WORKER_MEMORY)))
