"""Starting Ray without its logs on the user's terminal."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ray

from masm_ray.cluster.environment import environment_variables
from masm_ray.cluster.ray_internals import keep_sigterm_handler

STDERR = 2


def init_quietly(address: str, **options: Any) -> None:
    # Ray's C++ core prints whatever the Python log level, and even announces its own level.
    level = os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")
    with environment_variables(RAY_BACKEND_LOG_LEVEL=level), keep_sigterm_handler(), _no_stderr():
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **options)


def quieten_data(context: Any) -> None:
    """Keep a Ray Data context's progress bars and logs off the terminal."""
    context.raise_original_map_exception = True
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    # Tuning advice for whoever wrote the pipeline, which a user cannot act on.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"ray\.data\.")


@contextmanager
def _no_stderr() -> Iterator[None]:
    sys.stderr.flush()
    original = os.dup(STDERR)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), STDERR)
        yield
    finally:
        os.dup2(original, STDERR)
        os.close(original)
