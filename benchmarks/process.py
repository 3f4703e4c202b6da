"""Timing a command as a whole, with the memory of every process that it starts."""

import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

SECONDS_BETWEEN_SAMPLES = 0.5  # reading PSS walks page tables, which slows what is measured


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int


def measure(command: list[str]) -> Usage:
    """Run the command. Memory is the sum of PSS, which counts a shared page once."""
    start = time.perf_counter()
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, _memory_of_tree(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(SECONDS_BETWEEN_SAMPLES)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Usage(time.perf_counter() - start, peak)


def _memory_of_tree(pid: int) -> int:
    root = psutil.Process(pid)
    total = 0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total
