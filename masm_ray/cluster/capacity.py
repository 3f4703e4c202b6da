"""What a cluster has, what is free, and what its autoscaler could add."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

type Resources = Mapping[str, float]

HEAD = "node:__internal_head__"  # a resource that only the head node has
_RESOLUTION = 1e-4  # Ray counts resources in steps of this size


@dataclass(frozen=True)
class Capacity:
    """`free` and `total` have an entry for each live node, in the same order.

    `addable` has one for each node that the autoscaler could still add. A limit on the whole
    cluster caps each node type separately, since the autoscaler may spend it on any of them.
    """

    free: list[Resources]
    total: list[Resources]
    addable: list[Resources]


def cluster_capacity() -> Capacity:
    """The capacity of the Ray that this process is connected to."""
    from masm_ray.cluster.node_types import addable_nodes, autoscaling_config

    free, total = live_resources()
    config = autoscaling_config()
    workers = [node for node in total if HEAD not in node]
    return Capacity(free, total, addable_nodes(config, workers) if config else [])


def live_resources() -> tuple[list[Resources], list[Resources]]:
    """A `Capacity`'s `free` and `total`, which are cheap enough to poll."""
    import ray

    from masm_ray.cluster.ray_internals import free_resources

    free, nodes = free_resources(), [node for node in ray.nodes() if node["Alive"]]
    return [free.get(node["NodeID"], {}) for node in nodes], [node["Resources"] for node in nodes]


def free_on_this_node() -> Resources:
    import ray

    from masm_ray.cluster.ray_internals import free_resources

    return free_resources().get(ray.get_runtime_context().get_node_id(), {})


def room_for(bundle: Resources, nodes: Sequence[Resources]) -> int:
    """How many copies of `bundle`, which must ask for something, these nodes can hold."""
    asked = {name: amount for name, amount in bundle.items() if amount}
    return sum(
        min(int((node.get(name, 0) + _RESOLUTION / 2) / amount) for name, amount in asked.items())
        for node in nodes
    )


def fits(bundles: Sequence[Resources], nodes: Sequence[Resources]) -> bool:
    """Whether the nodes hold all the bundles at once, placing the largest first."""
    left = [dict(node) for node in nodes]
    asking = [bundle for bundle in bundles if any(bundle.values())]
    for bundle in sorted(asking, key=lambda each: (-each.get("GPU", 0), -each.get("CPU", 0))):
        node = next((node for node in left if room_for(bundle, [node])), None)
        if node is None:
            return False
        for name, amount in bundle.items():
            node[name] = node.get(name, 0) - amount
    return True
