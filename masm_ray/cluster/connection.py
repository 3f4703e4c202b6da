"""Joining a cluster when there is one to join."""

import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

from masm_ray.errors import MasmError

CONNECT_TIMEOUT_SECONDS = 10
QUIET = {"log_to_driver": False, "logging_level": logging.ERROR}


def cluster_address(address: str | None = None) -> str | None:
    """The cluster to use, or None. A Ray job is told its own cluster through RAY_ADDRESS."""
    if _already_connected():
        return str(sys.modules["ray"].get_runtime_context().gcs_address)
    address = address or os.environ.get("RAY_ADDRESS")
    return None if address in ("", "local") else address


@contextmanager
def connect(
    address: str | None = None,
    *,
    logical_cpus: int | None = None,
    object_store_bytes: int | None = None,
) -> Iterator[None]:
    """Have Ray running inside the block: the caller's own, a cluster, or else an embedded one.

    `logical_cpus` and `object_store_bytes` size an embedded Ray, and mean nothing to a cluster.
    """
    if _already_connected():
        yield
        return
    if cluster := cluster_address(address):
        session = _joined(cluster)
    else:
        from masm_ray.cluster.embedded import embedded_ray

        session = embedded_ray(
            num_cpus=logical_cpus, object_store_memory=object_store_bytes, **QUIET
        )
    # Ray's C++ core prints to the terminal whatever the Python log level.
    core_log_level = os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")
    with patch.dict(os.environ, RAY_BACKEND_LOG_LEVEL=core_log_level), session:
        yield


def check_reachable(address: str) -> None:
    """Refuse at once an address that Ray would retry for minutes."""
    if address == "auto":
        return
    if "://" in address:
        raise MasmError(
            f"Cannot join Ray at {address}: give the head's HOST:PORT from a node of the cluster, "
            "or use `ray job submit` from outside it."
        )
    try:
        head = urlsplit(f"//{address}")
        if not head.hostname or head.port is None:
            raise ValueError("it is not of the form HOST:PORT")
        socket.create_connection((head.hostname, head.port), CONNECT_TIMEOUT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise MasmError(f"Cannot reach a Ray cluster at {address}: {error}.") from None


def _already_connected() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


@contextmanager
def _joined(address: str) -> Iterator[None]:
    import ray

    check_reachable(address)
    try:
        ray.init(address, **QUIET)
    except ray.exceptions.AuthenticationError:
        raise MasmError(
            f"The Ray cluster at {address} needs its token in RAY_AUTH_TOKEN or ~/.ray/auth_token."
        ) from None
    except (ConnectionError, RuntimeError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise MasmError(f"Cannot join the Ray cluster at {address}: {cause}.") from None
    try:
        yield
    finally:
        ray.shutdown()
