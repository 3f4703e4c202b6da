"""Capacity and waits on Ray's real autoscaler, in both its versions."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import ray
from ray.util.placement_group import placement_group, remove_placement_group

from masm_ray import MasmError
from masm_ray.cluster import connect
from masm_ray.cluster.capacity import cluster_capacity, free_on_this_node
from masm_ray.cluster.interruption import interruptible
from masm_ray.cluster.waiting import bounded_waits, wait_for_resources
from tests.autoscaler import autoscaling_cluster
from tests.ray_head import wait_until

CARD = {"CPU": 1, "GPU": 1}
Holder = ray.remote(type("Holder", (), {}))


# The training tests run version 2.
@pytest.fixture(scope="module", params=[1, pytest.param(2, marks=pytest.mark.soak)])
def cluster(request):
    """With one of its two possible GPU nodes, which a wait has brought up."""
    with autoscaling_cluster(version=request.param) as cluster, connect():
        cluster.at_first, cluster.said = cluster_capacity(), []
        wait_for_resources([CARD], "a test", cluster.said.append)
        yield cluster


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    monkeypatch.setattr("masm_ray.cluster.waiting._SECONDS_BETWEEN_LOOKS", 0.2)
    monkeypatch.setenv("MASM_WAIT_SECONDS", "1")


def gpus(nodes):
    return sorted(node.get("GPU", 0) for node in nodes)


def test_a_wait_says_what_it_is_for_and_brings_up_just_that(cluster):
    assert (gpus(cluster.at_first.total), gpus(cluster.at_first.addable)) == ([0], [1, 1])
    assert cluster.said[0] == (
        "Waiting up to 20 minutes for 1 x (1 CPU, 1 GPU) for a test: "
        "the autoscaler has to add a node"
    )
    assert [node.gpus for node in cluster.launched()] == [1]
    wait_until(lambda: gpus(cluster_capacity().free) == [0, 1], "the GPU to be released")
    wait_for_resources([CARD], "a test", pytest.fail)


def test_a_process_on_another_node_learns_the_capacity_too(cluster):
    @ray.remote(num_gpus=0.25)
    def look():
        wait_until(lambda: free_on_this_node().get("GPU") == 0.75, "the reservation to show")
        return cluster_capacity()

    seen = ray.get(look.remote())
    assert (gpus(seen.free), gpus(seen.total), gpus(seen.addable)) == ([0, 0.75], [0, 1], [1])


def test_a_wait_for_what_nothing_can_supply_ends_and_withdraws_its_request(cluster):
    said = []
    with pytest.raises(MasmError, match=r"2 x \(4 GPU\) for a test: .* no autoscaler can add"):
        wait_for_resources([{"GPU": 4}] * 2, "a test", said.append)
    assert len(said) == 1
    assert {group["state"] for group in cluster.head.listed("placement_groups")} == {"REMOVED"}


@pytest.mark.parametrize("kind", ["task", "actor", "group"])
def test_a_request_in_the_middle_of_work_is_reported_and_ended(cluster, kind):
    said, handler, size = [], signal.getsignal(signal.SIGUSR2), {"num_cpus": 1, "num_gpus": 4}
    if kind == "task":
        request = blocked = ray.remote(**size)(lambda: None).remote()
    elif kind == "actor":
        request = Holder.options(**size).remote()
        blocked = request.__ray_ready__.remote()
    else:
        request = placement_group([{"CPU": 1, "GPU": 4}])
        blocked = request.ready()
    with (
        pytest.raises(MasmError, match=r"Gave up .* 1 x \(1 CPU, 4 GPU\) for a test"),
        bounded_waits("a test", said.append),
    ):
        ray.get(blocked, timeout=120)
    {"task": ray.cancel, "actor": ray.kill, "group": remove_placement_group}[kind](request)
    assert said[0].startswith("Waiting up to")
    assert signal.getsignal(signal.SIGUSR2) is handler


def test_a_pool_that_could_be_larger_is_not_waiting_but_work_that_it_shuts_out_is(cluster):
    cluster.limit("gpu", 1)
    pool = [Holder.options(num_cpus=1, num_gpus=1).remote() for _ in range(2)]
    ray.wait([actor.__ray_ready__.remote() for actor in pool])
    said = []
    with bounded_waits("a test", said.append):
        time.sleep(2)
    assert said == []
    with pytest.raises(MasmError, match="other work is using the cluster"):
        wait_for_resources([CARD], "a test", said.append)
    for actor in pool:
        ray.kill(actor)


def test_a_limit_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("MASM_WAIT_SECONDS", "1h")
    with pytest.raises(MasmError, match="MASM_WAIT_SECONDS must be a whole number"):
        wait_for_resources([CARD], "a test", print)


def test_another_thread_than_the_main_one_is_interrupted_too():
    def work(threads):
        with interruptible() as interrupt:
            threads.submit(interrupt, MasmError("too long"))
            wait_until(lambda: False, "the interruption", seconds=60)

    with ThreadPoolExecutor(2) as threads, pytest.raises(MasmError, match="too long"):
        threads.submit(work, threads).result()


def test_a_real_ctrl_c_stays_what_it_is():
    with pytest.raises(KeyboardInterrupt), interruptible():
        raise KeyboardInterrupt
