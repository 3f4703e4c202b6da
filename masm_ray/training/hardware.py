"""How many workers train, and on what. Ray itself would wait for ever for what it lacks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from masm_ray.errors import MasmError

_MOST_THREADS = 16


@dataclass(frozen=True)
class Crew:
    workers: int
    cpus_each: int
    on_gpu: bool

    @property
    def resources_each(self) -> dict[str, float]:
        return {"CPU": self.cpus_each} | ({"GPU": 1} if self.on_gpu else {})

    def __str__(self) -> str:
        return f"{self.workers} {'GPU' if self.on_gpu else 'CPU'} worker{'s' * (self.workers > 1)}"


def plan_crew(
    nodes: Sequence[Mapping[str, float]],
    ceiling: Mapping[str, float],
    workers: int | None,
    gpu: bool | None,
    episodes_per_step: int,
    report: Callable[[str], None],
) -> Crew:
    """`nodes` are up now. `ceiling` is what an autoscaler may raise the totals to."""
    now = {kind: int(sum(node.get(kind, 0) for node in nodes)) for kind in ("CPU", "GPU")}
    most = {kind: max(count, int(ceiling.get(kind, 0))) for kind, count in now.items()}
    on_gpu = most["GPU"] > 0 if gpu is None else gpu
    wanted = workers or (max(now["GPU"], 1) if on_gpu else 1)
    kind = "GPU" if on_gpu else "CPU"
    if wanted > most[kind]:
        raise MasmError(
            f"Training asks for {wanted} {kind}{'s' * (wanted > 1)}, and only {most[kind]} can be "
            f"had here: lower --workers{' or use --no-gpu' * on_gpu}."
        )
    count = min(wanted, episodes_per_step)
    if count < wanted:
        report(f"A step has {count} episodes to share: raise episodes_per_step for more workers")
    cpus = [int(node.get("CPU", 0)) for node in nodes]
    fitting = (n for n in range(_MOST_THREADS, 1, -1) if sum(each // n for each in cpus) >= count)
    return Crew(count, 1 if on_gpu else next(fitting, 1), on_gpu)
