"""Getting a Ray to work on: the user's cluster, or an embedded one that stays on this machine."""

from masm_ray.cluster.connection import (
    check_reachable,
    cluster_address,
    connect,
    live_nodes,
    this_node,
)
from masm_ray.cluster.task_errors import plain_task_errors

__all__ = [
    "check_reachable",
    "cluster_address",
    "connect",
    "live_nodes",
    "plain_task_errors",
    "this_node",
]
