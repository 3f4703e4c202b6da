"""Ray's real autoscaler with no cloud: its nodes are local processes that declare any resources.

with autoscaling_cluster() as cluster:  # RAY_ADDRESS points at it
    cluster.head.submit("jobs/train.py")
    assert [node.gpus for node in cluster.launched()] == [1]
"""

import json
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil
from ray.autoscaler._private.fake_multi_node.node_provider import (
    FAKE_HEAD_NODE_ID,
    FAKE_HEAD_NODE_TYPE,
    FakeMultiNodeProvider,
)

from tests.ray_head import QUICK_HEALTH_CHECKS, Head, kill, started_head, wait_until
from tests.s3_server import free_ports

GPU_WORKERS = {"gpu": {"resources": {"CPU": 2, "GPU": 1}, "max_workers": 2}}
STORE_BYTES = 300 * 2**20


class Node(NamedTuple):
    id: str
    cpus: float
    gpus: float
    alive: bool


@dataclass
class AutoscalingCluster:
    head: Head
    config_file: Path

    def launched(self):
        """Every worker node that has joined so far, dead ones too, the oldest first."""
        nodes = [node for node in self.head.listed("nodes") if not node["is_head_node"]]
        return sorted(
            Node(
                node["node_id"],
                *(node["resources_total"].get(kind, 0) for kind in ("CPU", "GPU")),
                node["state"] == "ALIVE",
            )
            for node in nodes
        )

    def kill(self, node_id):
        """Kill a node's processes as a power cut would, and return when Ray has noticed.

        Only version 2 of the autoscaler replaces a fake node.
        """
        for process in self.head.processes():
            with suppress(psutil.NoSuchProcess):
                if f"--node_id={node_id}" in process.cmdline():
                    kill([process, *process.children(recursive=True)])
        wait_until(
            lambda: any(node.id == node_id and not node.alive for node in self.launched()),
            "the node to be marked dead",
        )

    def limit(self, node_type, max_workers):
        """Change a type's limit, which the autoscaler reads again at each update."""
        config = json.loads(self.config_file.read_text())
        config["available_node_types"][node_type]["max_workers"] = max_workers
        _write(self.config_file, config)


@contextmanager
def autoscaling_cluster(
    workers=GPU_WORKERS, *, head_cpus=2, version=2, idle_seconds=600, environment=None
):
    """A CPU head with the job API, and no workers yet. `ray up` starts `version` 2.

    `workers` are node types as in cluster.yaml. `environment` is for all of the cluster's
    processes, jobs included.
    """
    (port,) = free_ports(1)
    types = {FAKE_HEAD_NODE_TYPE: {"resources": {"CPU": head_cpus}, "max_workers": 0}}
    for name, each in workers.items():
        types[name] = each | {"resources": each["resources"] | {"object_store_memory": STORE_BYTES}}
    config = {
        "cluster_name": "test",
        "max_workers": sum(each["max_workers"] for each in types.values()),
        "idle_timeout_minutes": idle_seconds / 60,
        "upscaling_speed": 100,
        "provider": {
            # As "fake_multinode", version 2 would want a file of defaults that Ray's wheel lacks.
            "type": "external",
            "module": f"{FakeMultiNodeProvider.__module__}.{FakeMultiNodeProvider.__name__}",
            "gcs_address": f"127.0.0.1:{port}",
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
            "launch_multiple": version == 2,
        },
        "head_node_type": FAKE_HEAD_NODE_TYPE,
        "available_node_types": {
            name: {"node_config": {}, "min_workers": 0} | each for name, each in types.items()
        },
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
        "initialization_commands": [],
        "setup_commands": [],
        "head_setup_commands": [],
        "worker_setup_commands": [],
        "head_start_ray_commands": [],
        "worker_start_ray_commands": [],
    }
    settings = {
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": str(int(version == 2)),
        "RAY_CLOUD_INSTANCE_ID": FAKE_HEAD_NODE_ID,
        "RAY_NODE_TYPE_NAME": FAKE_HEAD_NODE_TYPE,
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "AUTOSCALER_METRIC_PORT": "0",
        **QUICK_HEALTH_CHECKS,
        "RAY_enable_worker_prestart": "0",
        "RAY_prestart_worker_first_driver": "0",
    }
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cluster.yaml")
        _write(file, config)
        options = (f"--autoscaling-config={file}", f"--object-store-memory={STORE_BYTES}")
        with started_head(
            *options, cpus=head_cpus, port=port, environment=settings | (environment or {})
        ) as head:
            yield AutoscalingCluster(head, file)


def _write(file, config):
    draft = file.with_suffix(".draft")
    draft.write_text(json.dumps(config))
    draft.replace(file)
