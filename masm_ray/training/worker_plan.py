"""Sizing the training workers. Ray itself would wait for ever for resources that it lacks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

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
    nodes: Sequence[Mapping[str, float]],
    limits: Mapping[str, float],
    workers: int | None,
    gpu: bool | None,
    episodes_per_step: int,
    report: Callable[[str], None],
) -> WorkerPlan:
    """`nodes` has each live node's resources, and `limits` the totals an autoscaler can reach."""
    now = {kind: int(sum(node.get(kind, 0) for node in nodes)) for kind in ("CPU", "GPU")}
    most = {kind: max(count, int(limits.get(kind, 0))) for kind, count in now.items()}
    on_gpu = most["GPU"] > 0 if gpu is None else gpu
    wanted = workers or (max(now["GPU"], 1) if on_gpu else 1)
    kind = "GPU" if on_gpu else "CPU"
    if wanted > most[kind]:
        raise MasmError(
            f"Training asks for {wanted} {kind}{'s' * (wanted > 1)}, and only {most[kind]} can be "
            f"used here: lower --workers{' or use --no-gpu' * on_gpu}."
        )
    count = min(wanted, episodes_per_step)
    if count < wanted:
        report(f"Using {count} workers, one for each episode: raise episodes_per_step for more")
    cpus = [int(node.get("CPU", 0)) for node in nodes]
    fitting = (n for n in range(_MAX_THREADS, 1, -1) if sum(each // n for each in cpus) >= count)
    return WorkerPlan(count, 1 if on_gpu else next(fitting, 1), on_gpu)
