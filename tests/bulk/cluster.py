"""Several Ray nodes on this machine. The head, where the driver is, has no CPUs."""

from contextlib import contextmanager

import ray
from ray._private.node import Node
from ray._private.parameter import RayParams

from masm_ray.bulk import ray_data
from masm_ray.cluster import connect
from masm_ray.cluster.environment import environment_variables
from tests.ray_head import QUICK_HEALTH_CHECKS


class LocalCluster:
    def __init__(self):
        self.address = ray.get_runtime_context().gcs_address
        self.nodes = []

    def add_node(self, cpus, gpus=0):
        settings = RayParams(
            gcs_address=self.address,
            node_ip_address="127.0.0.1",
            num_cpus=cpus,
            num_gpus=gpus,
            object_store_memory=2**30,
            dashboard_agent_listen_port=0,
        )
        self.nodes.append(Node(settings, head=False, shutdown_at_exit=False, spawn_reaper=False))

    def remove_node(self):
        self.nodes.pop().kill_all_processes(check_alive=False, allow_graceful=False)


@contextmanager
def local_cluster(*cpus):
    with environment_variables(**QUICK_HEALTH_CHECKS), connect(logical_cpus=0):
        cluster = LocalCluster()
        try:
            for count in cpus:
                cluster.add_node(count)
            yield cluster
        finally:
            while cluster.nodes:
                cluster.remove_node()


def teachers_on_declared_gpus(monkeypatch, log):
    """Let teachers compute on the CPU of a node that only declares a GPU.

    Returns a function that gives the node and the GPUs of each batch that they have begun.
    """

    class Teacher(ray_data.Teacher):
        def __call__(self, block):
            ray_data.use_assigned_gpu = lambda: None
            with open(log, "a") as file:
                print(ray.get_runtime_context().get_node_id(), len(ray.get_gpu_ids()), file=file)
            return super().__call__(block)

    monkeypatch.setattr(ray_data, "Teacher", Teacher)
    return lambda: [tuple(line.split()) for line in log.read_text().splitlines()]
