"""How many workers a run asks for, what each reserves, and how much each takes at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from masm_ray.cluster.capacity import Capacity, Resources, room_for

MIB = 2**20
WORKER_MEMORY = 1024 * MIB  # torch, the teacher and a batch
TEACHERS_PER_GPU = 4  # they also tokenise, so one cannot keep a GPU busy
MOST_BATCH_BYTES = 256 * MIB
# Rough rates in bytes a second, only for deciding what is worth asking for.
_STUDENT_RATE, _CPU_TEACHER_RATE, _GPU_TEACHER_RATE = 80 * MIB, 50_000, 2 * MIB
_SECONDS_WORTH_A_NODE = 300  # about what a cloud takes to start one
_SECONDS_A_BATCH = 5  # the most work that a lost worker or a crash should cost
_BATCHES_A_WORKER = 16  # so that workers finish together and progress shows
_MOST_BATCHES = 8000  # each costs the driver about 10 ms, so the largest jobs get larger ones
_SMALL_BATCH_BYTES, _USUAL_BATCH_BYTES = 4 * MIB, 32 * MIB
_LEAST_TEACHER_SHARE = 0.001  # a student that defers nothing of its corpus may defer other records


@dataclass(frozen=True)
class Workload:
    """The bytes to read, and the share of the records that the teacher is expected to answer."""

    size: int
    teacher_share: float

    def batch_bytes(self, workers: int = 1, on_gpu: bool = False) -> int:
        rate = _GPU_TEACHER_RATE if on_gpu else _CPU_TEACHER_RATE
        by_time = _SECONDS_A_BATCH * rate / max(self.teacher_share, _LEAST_TEACHER_SHARE)
        usual = min(self.size / (_BATCHES_A_WORKER * workers), _USUAL_BATCH_BYTES)
        by_size = max(usual, self.size / _MOST_BATCHES, _SMALL_BATCH_BYTES)
        return int(min(by_time, by_size, MOST_BATCH_BYTES))


@dataclass(frozen=True)
class Pool:
    """`students` work on CPUs. They also run the teacher, unless there are `teachers` on GPUs."""

    students: int
    cpus_each: int = 1  # Ray also sets OMP_NUM_THREADS from this
    teachers: int = 0
    gpus_each: float = 0


def plan_pool(capacity: Capacity, work: Workload, workers: int | None = None) -> Pool:
    """Use what is free. Have nodes added only for `workers`, or for work that would outlast it."""
    teachers = _teachers(capacity, work, workers)
    # A student takes a core for one batch at a time, so it can queue for one that is busy now.
    # But an autoscaler would answer that queue with a node.
    free = _cpu_workers(capacity.free if capacity.addable else capacity.total)
    seconds = work.size / _STUDENT_RATE
    if not teachers:
        seconds += work.size * work.teacher_share / _CPU_TEACHER_RATE
    # A node with a GPU is never started for its cores.
    addable = _cpu_workers([node for node in capacity.addable if not node.get("GPU")])
    wanted = math.ceil(seconds / _SECONDS_WORTH_A_NODE)
    students = workers or max(free, min(wanted, free + addable), 1)
    if not teachers:
        # Spare cores become threads, on one machine, where it is certain that the workers then fit.
        cpus = room_for({"CPU": 1}, capacity.free) if len(capacity.free) == 1 else 1
        return Pool(students, max(1, cpus // students))
    # More students than keep the teachers busy would only take the cores that those tokenise on.
    enough = math.ceil(2 * teachers * _GPU_TEACHER_RATE / work.teacher_share / _STUDENT_RATE)
    whole_gpus = room_for({"GPU": 1}, capacity.free + capacity.addable)
    sharing = min(math.ceil(teachers / max(whole_gpus, 0.1)), TEACHERS_PER_GPU)
    # `workers` teachers take a GPU each if they can. The share is rounded down to Ray's precision.
    share = 10_000 // sharing / 10_000 if workers else 1 / TEACHERS_PER_GPU
    return Pool(min(students, enough), 1, teachers, share)


def _teachers(capacity: Capacity, work: Workload, workers: int | None) -> int:
    size, slot = work.size * work.teacher_share, {"GPU": 1 / TEACHERS_PER_GPU}
    free, addable = room_for(slot, capacity.free), room_for(slot, capacity.addable)
    if not size:
        return 0
    if workers and work.teacher_share == 1:
        return min(workers, free + addable)
    # Where the teacher answers everything, it is worth a GPU however little there is.
    if work.teacher_share < 1 and size / _CPU_TEACHER_RATE < _SECONDS_WORTH_A_NODE:
        addable = 0
    wanted = math.ceil(size / _GPU_TEACHER_RATE / _SECONDS_WORTH_A_NODE / TEACHERS_PER_GPU)
    most = max(free, min(wanted * TEACHERS_PER_GPU, free + addable))
    return min(most, math.ceil(size / _SMALL_BATCH_BYTES), workers or most)


def _cpu_workers(nodes: Sequence[Resources]) -> int:
    """A worker a core, as far as memory allows. A node yet to be added may not state its memory."""
    return sum(
        min(room_for({"CPU": 1}, [node]), max(1, int(node.get("memory", 2**60) // WORKER_MEMORY)))
        for node in nodes
    )
