"""A Ray for one command, which listens on loopback and calls nobody."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import ray
from ray._private import ray_constants
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from masm_ray.cluster.quiet import init_quietly

PRIVATE_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, makes the node's address 127.0.0.1
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
}

# `ray.init` has no option to leave these processes out. The API server asks the cloud metadata
# services who hosts it, even with the dashboard and usage statistics off. The monitors serve the
# autoscaler and relay workers' logs, and cost start-up time and memory.
UNWANTED_PROCESSES = ("start_api_server", "start_monitor", "start_log_monitor")


@contextmanager
def embedded_ray(**options: Any) -> Iterator[None]:
    """Run a one-node Ray with these `ray.init` options, and leave nothing of it behind."""
    with ExitStack() as stack:
        # Not TMPDIR: Ray's sockets live here, and a socket's path is limited to about 100 bytes.
        session_folder = stack.enter_context(
            tempfile.TemporaryDirectory(
                prefix="masm-", dir=os.environ.get("RAY_TMPDIR", "/tmp"), ignore_cleanup_errors=True
            )
        )
        stack.enter_context(patch.dict(os.environ, PRIVATE_ENVIRONMENT))
        # Arrow's allocator otherwise holds on to about 100 MB of freed memory in each worker.
        os.environ.setdefault("MIMALLOC_PURGE_DELAY", "0")
        # A token of this run's own keeps the machine's other users out, and the home folder clean.
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        tokens = AuthenticationTokenLoader.instance()
        tokens.reset_cache()
        stack.callback(tokens.reset_cache)
        # Ray read the address setting when it was imported; its child processes read it anew.
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        for starter in UNWANTED_PROCESSES:
            stack.enter_context(patch.object(Node, starter, lambda *args, **kwargs: None))
        stack.callback(ray.shutdown)
        init_quietly(
            "local",
            include_dashboard=False,
            _temp_dir=session_folder,
            # Spilling would write records' text to disk.
            _system_config={"automatic_object_spilling_enabled": False},
            **options,
        )
        yield
