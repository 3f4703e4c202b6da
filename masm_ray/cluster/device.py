"""Keeping a process to the GPU that Ray gave it."""

import os
import socket
import sys
from functools import cache
from typing import TYPE_CHECKING

from masm_ray.encoders import device

if TYPE_CHECKING:
    import torch

_VISIBLE = "CUDA_VISIBLE_DEVICES"


def use_assigned_gpu() -> None:
    """Call this before building a model. From then on the process uses only Ray's GPU for it.

    Without one it uses the CPU, and torch is not imported. That includes a driver, for as long as
    it is connected. Outside Ray nothing changes. A GPU that torch cannot use raises a MasmError,
    so calling this again is a health check. A task that may get a GPU needs `max_calls=1`.
    """
    if not _connected():
        return
    import ray

    device.choose_devices_with(_assigned_device)
    if _assigned_gpus():
        _assigned_device()
    elif ray.get_runtime_context().worker.mode == ray.WORKER_MODE:
        # Ray leaves every card visible, to libraries that choose their own device too. It never
        # gives this process a GPU later, whereas a driver may want one once it has left.
        os.environ[_VISIBLE] = ""


def _assigned_device() -> torch.device:
    import ray
    import torch

    if not _connected():
        return device.any_device()
    if not (assigned := _assigned_gpus()):
        return torch.device("cpu")
    node = f"the node {socket.gethostname()} ({ray.util.get_node_ip_address()})"
    way_round = "start Ray on that node with --num-gpus=0"
    return device.working_gpu(_index_of(assigned[0]), node, way_round)


def _index_of(gpu: str) -> int:
    """It need not be 0: Ray Train shows each worker the cards of all the node's workers."""
    if (visible := _visible_to_cuda()) is None:
        return int(gpu)
    if gpu not in visible.split(","):
        raise RuntimeError("This process is tied to another GPU: give its task max_calls=1.")
    return visible.split(",").index(gpu)


@cache
def _visible_to_cuda() -> str | None:
    """CUDA reads the variable once, though Ray sets it again for each task."""
    return os.environ.get(_VISIBLE)


def _assigned_gpus() -> list[str]:
    import ray

    return [str(each) for each in ray.get_runtime_context().get_accelerator_ids().get("GPU", [])]


def _connected() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()
