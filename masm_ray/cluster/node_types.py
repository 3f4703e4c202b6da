"""The autoscaler's node types, which only the head node knows."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import ray
import yaml

from masm_ray.cluster import ray_internals
from masm_ray.cluster.capacity import HEAD, Resources

_KUBERNETES_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_DEFAULT_MAX_WORKERS = 2  # of Ray's cluster launcher
_MOST_OF_A_TYPE = 1000  # KubeRay's default limit is two billion


def autoscaling_config() -> Mapping[str, Any] | None:
    """The configuration that the autoscaler follows now, or None if there is no autoscaler."""
    head = next(
        node["NodeID"] for node in ray.nodes() if node["Alive"] and HEAD in node["Resources"]
    )
    if head == ray.get_runtime_context().get_node_id():
        return _read_on_head()
    read = ray.remote(num_cpus=0, label_selector={"ray.io/node-id": head})(_read_on_head)
    config: Mapping[str, Any] | None = ray.get(read.remote())
    return config


def addable_nodes(config: Mapping[str, Any], workers: Sequence[Resources]) -> list[Resources]:
    """The nodes that `config` allows beside the live `workers`.

    Version 1 of the autoscaler does not label a node with its type, so its size stands for that.
    """
    most = config.get("max_workers", _DEFAULT_MAX_WORKERS)
    unmatched = [_size(node) for node in workers]
    addable: list[Resources] = []
    for name, node_type in config.get("available_node_types", {}).items():
        resources = node_type.get("resources", {})
        allowed = node_type.get("max_workers", 0 if name == config.get("head_node_type") else most)
        while allowed and _size(resources) in unmatched:
            unmatched.remove(_size(resources))
            allowed -= 1
        addable += [resources] * min(allowed, most - len(workers), _MOST_OF_A_TYPE)
    return addable


def _size(node: Resources) -> tuple[float, float]:
    return node.get("CPU", 0), node.get("GPU", 0)


def _read_on_head() -> Mapping[str, Any] | None:
    try:
        if file := ray_internals.autoscaling_config_file():
            config: Mapping[str, Any] = yaml.safe_load(Path(file).read_text("utf-8"))
            return config
        if name := os.environ.get("RAY_CLUSTER_NAME"):
            namespace = _KUBERNETES_NAMESPACE.read_text("utf-8").strip()
            return ray_internals.kuberay_autoscaling_config(name, namespace)
    except OSError:
        pass  # such as Kubernetes' 403: only a head that autoscales may read its RayCluster
    return None
