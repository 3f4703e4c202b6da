"""Sizing the training workers from what is free, and what an autoscaler can add."""

from collections.abc import Callable
from dataclasses import dataclass

from masm_ray.cluster.capacity import Capacity, room_for
from masm_ray.errors import MasmError

_MAX_THREADS = 16


@dataclass(frozen=True)
class WorkerPlan:
    workers: int
    cpus_each: int
    on_gpu: bool

    @property
    def resources_each(self) -> dict[str, float]:
        return {"CPU": self.cpus_each} | ({"GPU": 1} if self.on_gpu else {})

    def __str__(self) -> str:
        return f"{self.workers} {'GPU' if self.on_gpu else 'CPU'} worker{'s' * (self.workers > 1)}"


def plan_workers(
    capacity: Capacity,
    workers: int | None,
    gpu: bool | None,
    episodes_per_step: int,
    report: Callable[[str], None] = lambda message: None,
) -> WorkerPlan:
    """Refuse workers that the cluster could never hold. Others may have to be waited for."""
    with_gpu = WorkerPlan(1, 1, on_gpu=True).resources_each
    if gpu is None:
        gpu = room_for(with_gpu, capacity.free + capacity.addable) > 0
        if not gpu and room_for(with_gpu, capacity.total):
            report("Other work is using every GPU, so training uses CPUs: --gpu would wait for one")

    wanted = workers or (max(room_for(with_gpu, capacity.free), 1) if gpu else 1)
    count = min(wanted, episodes_per_step)
    most = room_for(with_gpu if gpu else {"CPU": 1}, capacity.total + capacity.addable)
    if count > most:
        advice = ["lower --workers"] * (most > 0) + ["use --no-gpu"] * gpu or ["add a node"]
        raise MasmError(
            f"Training asks for {WorkerPlan(count, 1, gpu)}, and there can be only {most} here: "
            f"{' or '.join(advice)}."
        )
    if count < wanted:
        report(f"Using {count} workers, one for each episode: raise episodes_per_step for more")

    # More threads are never a reason to wait, or to start a node.
    fitting = (
        n for n in range(_MAX_THREADS, 1, -1) if room_for({"CPU": n}, capacity.free) >= count
    )
    return WorkerPlan(count, 1 if gpu else next(fitting, 1), gpu)
