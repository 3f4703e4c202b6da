from masm_ray.cluster.capacity import Capacity
from masm_ray.cluster.placement import Gpu, free_place, gpu_node_to_start

HEAD, LARGE = {"CPU": 2.5, "node:head": 1}, {"CPU": 64, "node:large": 1}
CARD = {"CPU": 3, "GPU": 0.5, "node:card": 1}


def capacity(*free, addable=()):
    return Capacity([*free], [*free], [*addable])


def test_a_task_takes_the_free_cpus_of_one_node_and_prefers_one_with_a_gpu():
    everything = capacity(HEAD, LARGE, CARD)
    assert free_place(capacity(HEAD), Gpu.START) == {"CPU": 2, "GPU": 0, "node:head": 0.001}
    assert free_place(everything, Gpu.NONE) == {"CPU": 8, "GPU": 0, "node:large": 0.001}
    assert free_place(everything, Gpu.IF_FREE) == {"CPU": 3, "GPU": 0.25, "node:card": 0.001}
    assert free_place(capacity({"CPU": 0.5}, {"GPU": 0.1}), Gpu.IF_FREE) is None


def test_a_gpu_node_is_started_only_if_it_is_asked_for_needed_and_possible():
    assert gpu_node_to_start(capacity(HEAD, addable=[CARD]), Gpu.START)
    assert not gpu_node_to_start(capacity(HEAD, addable=[CARD]), Gpu.IF_FREE)
    assert not gpu_node_to_start(capacity(HEAD, CARD, addable=[CARD]), Gpu.START)
    assert not gpu_node_to_start(capacity(HEAD, addable=[LARGE]), Gpu.START)
