"""Joining a cluster when there is one to join."""

import os
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import urlsplit

from masm_ray.cluster.environment import environment_variables
from masm_ray.errors import MasmError

CONNECT_TIMEOUT_SECONDS = 10
# A task on a host that is cut off fails only when a ping does, even once Ray knows that the node is
# dead. By default that takes seven minutes. Ray's workers refuse more than one ping a minute.
_KEEPALIVE = {
    "RAY_grpc_client_keepalive_time_ms": "65000",
    "RAY_grpc_client_keepalive_timeout_ms": "30000",
}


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
    elif cluster := cluster_address(address):
        with _joined(cluster):
            yield
    else:
        from masm_ray.cluster.embedded import embedded_ray

        with embedded_ray(num_cpus=logical_cpus, object_store_memory=object_store_bytes):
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


def live_nodes(only_this: bool = False) -> list[Mapping[str, float]]:
    """The resources of each node that is up."""
    import ray

    own = ray.get_runtime_context().get_node_id()
    nodes = (node for node in ray.nodes() if node["NodeID"] == own or not only_this)
    return [node["Resources"] for node in nodes if node["Alive"]]


def this_node() -> dict[str, str]:
    """A label selector for the caller's own node."""
    import ray

    return {"ray.io/node-id": ray.get_runtime_context().get_node_id()}


def _already_connected() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


@contextmanager
def _joined(address: str) -> Iterator[None]:
    import ray

    from masm_ray.cluster.quiet import init_quietly

    check_reachable(address)
    try:
        with environment_variables(**_KEEPALIVE | os.environ):
            init_quietly(address)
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
