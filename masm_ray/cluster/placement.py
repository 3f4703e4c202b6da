"""Where a single task that can use several cores and a GPU should run."""

from enum import Enum, auto

from masm_ray.cluster.capacity import Capacity, Resources, room_for

MOST_CPUS = 8  # the matrices of a fit are too small to keep more threads busy
GPU_SHARE = 0.25  # an encoder is small, so it can join Serve replicas on their card


class Gpu(Enum):
    NONE = auto()
    IF_FREE = auto()
    START = auto()  # if none is free, have the autoscaler add a node that has one


def free_place(capacity: Capacity, gpu: Gpu) -> Resources | None:
    """What to ask for on the best node that has room now."""
    with_gpu = [] if gpu is Gpu.NONE else _with_gpu(capacity.free)
    node = max(with_gpu or capacity.free, key=_cpus)
    if not (with_gpu or _cpus(node)):
        return None
    # No new node can meet this request, so if other work gets there first, none is started for it.
    pin = {name: 0.001 for name in node if name.startswith("node:")}
    return {"CPU": _cpus(node), "GPU": GPU_SHARE if with_gpu else 0, **pin}


def gpu_node_to_start(capacity: Capacity, gpu: Gpu) -> Resources | None:
    """What to wait for, if a GPU is wanted, none is free and one can be added."""
    if gpu is Gpu.START and not _with_gpu(capacity.free) and _with_gpu(capacity.addable):
        return {"GPU": GPU_SHARE}
    return None


def _with_gpu(nodes: list[Resources]) -> list[Resources]:
    return [node for node in nodes if room_for({"GPU": GPU_SHARE}, [node])]


def _cpus(node: Resources) -> int:
    return min(room_for({"CPU": 1}, [node]), MOST_CPUS)
