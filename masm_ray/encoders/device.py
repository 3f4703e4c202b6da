"""The device that this process's models run on. Importing this does not import torch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from masm_ray.errors import MasmError

if TYPE_CHECKING:
    import torch

_BETTER_TORCH = "install a build of torch for this card and driver"


class BrokenGpuError(MasmError):
    """The machine, not the input, is at fault."""


def best_device() -> torch.device:
    """The GPU that this process may use, once it has passed a test, or else the CPU."""
    return _choose()


def choose_devices_with(choose: Callable[[], torch.device]) -> None:
    """Let a scheduler decide what `best_device` gives."""
    global _choose
    _choose = choose


@contextmanager
def only_the_cpu() -> Iterator[None]:
    """`best_device` is the CPU inside the block."""
    import torch

    earlier = _choose
    choose_devices_with(lambda: torch.device("cpu"))
    try:
        yield
    finally:
        choose_devices_with(earlier)


def any_device() -> torch.device:
    """The choice where no scheduler shares out the GPUs."""
    import torch

    if not torch.cuda.is_available():
        return torch.device("cpu")
    return working_gpu(0, "this machine", "set CUDA_VISIBLE_DEVICES='' to use the CPU")


def working_gpu(index: int, place: str, way_round: str) -> torch.device:
    """This visible GPU, if it can compute. The test takes microseconds after the first time."""
    import torch

    if fault := _fault(index):
        raise BrokenGpuError(f"Cannot use the GPU of {place}: {fault}. Or {way_round}.")
    return torch.device("cuda", index)


def _fault(index: int) -> str | None:
    """What is wrong, and its cure. `is_available` passes a card that torch has no kernels for."""
    import torch

    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} is built for CPUs only; {_BETTER_TORCH}"
    try:
        torch.cuda.set_device(index)
        ones = torch.ones(8, 8, device=torch.device("cuda", index))
        total = (ones @ ones).sum().item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        return _explained(str(error))
    return None if total == 8**3 else "a test kernel gave a wrong answer; replace the card"


def _explained(error: str) -> str:
    import torch

    said = error.strip().partition("\n")[0].partition(". ")[0].rstrip(".")
    build = f"torch {torch.__version__}"
    if "no kernel image" in said:
        return f"{build} has no kernels for the card's architecture; {_BETTER_TORCH}"
    if "driver" in said.lower():
        return f"{build} says '{said}'; install NVIDIA's driver for CUDA {torch.version.cuda}"
    return f"{build} says '{said}'; see what nvidia-smi reports, and restart the machine"


_choose: Callable[[], torch.device] = any_device
