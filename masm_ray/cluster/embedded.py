"""A Ray for one command, which listens on loopback only and makes no outside call."""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import Any

import ray

from masm_ray.cluster import ray_internals
from masm_ray.cluster.environment import environment_variables
from masm_ray.cluster.quiet import init_quietly

PRIVATE_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, makes the node's address 127.0.0.1
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
}


@contextmanager
def embedded_ray(**options: Any) -> Iterator[None]:
    """Run a one-node Ray with these `ray.init` options, and leave nothing of it behind."""
    # Not TMPDIR: Ray's sockets live here, and a socket's path is limited to about 100 bytes.
    parent = os.environ.get("RAY_TMPDIR", "/tmp")
    # A token of this run's own keeps the machine's other users out, and the home folder clean.
    token = secrets.token_hex(32)
    with (
        TemporaryDirectory(prefix="masm-", dir=parent, ignore_cleanup_errors=True) as folder,
        environment_variables(RAY_TMPDIR=folder, RAY_AUTH_TOKEN=token, **PRIVATE_ENVIRONMENT),
        ray_internals.loopback_address(),
        ray_internals.without_helper_processes(),
        ExitStack() as cleanup,
    ):
        os.environ.pop("RAY_CLUSTER_NAME", None)  # in a KubeRay pod, this Ray is not that cluster
        ray_internals.forget_auth_token()
        cleanup.callback(ray_internals.forget_auth_token)
        cleanup.callback(ray.shutdown)
        options |= ray_internals.no_spilling_options()  # it would write records' text to disk
        init_quietly("local", include_dashboard=False, **options)
        yield
