import pytest

from masm_ray import MasmError
from masm_ray.cluster.capacity import Capacity
from masm_ray.training.worker_plan import WorkerPlan, plan_workers

HEAD, CARD = {"CPU": 8}, {"CPU": 8, "GPU": 1}
CARD_OF_A_REPLICA = {"CPU": 7, "GPU": 0.5}


def plan(total, free=None, addable=(), workers=None, gpu=None, report=lambda message: None):
    return plan_workers(Capacity(free or total, total, list(addable)), workers, gpu, 4, report)


def test_cpu_workers_share_what_is_free():
    assert plan([HEAD]) == WorkerPlan(1, 8, False)
    assert plan([HEAD], free=[{"CPU": 6.5}]) == WorkerPlan(1, 6, False)
    assert plan([HEAD, {"CPU": 3}], workers=3) == WorkerPlan(3, 3, False)


def test_cpu_workers_need_a_new_node_only_if_one_cpu_each_does_not_fit():
    assert plan([{"CPU": 2}], addable=[CARD], gpu=False) == WorkerPlan(1, 2, False)
    assert plan([{"CPU": 2}], addable=[CARD], gpu=False, workers=3) == WorkerPlan(3, 1, False)


def test_by_default_each_free_gpu_gets_a_worker_and_at_most_one_node_is_added():
    assert plan([HEAD, *[CARD] * 6]) == WorkerPlan(4, 1, True)
    assert plan([CARD] * 3, free=[CARD, CARD, CARD_OF_A_REPLICA]) == WorkerPlan(2, 1, True)
    assert plan([HEAD], addable=[CARD] * 8) == WorkerPlan(1, 1, True)


def test_no_gpu_is_asked_for_that_would_get_no_episode():
    said = []
    assert plan([HEAD], addable=[CARD] * 8, workers=64, report=said.append).workers == 4
    assert "raise episodes_per_step" in said[0]


def test_a_gpu_that_a_replica_holds_is_waited_for_only_on_request():
    said, held = [], {"total": [CARD], "free": [CARD_OF_A_REPLICA]}
    assert plan(**held, report=said.append) == WorkerPlan(1, 7, False)
    assert "--gpu would wait" in said[0]
    assert plan(**held, gpu=True) == WorkerPlan(1, 1, True)


def test_workers_that_can_never_be_had_are_refused():
    with pytest.raises(MasmError, match="3 GPU workers, and there can be only 2 here: lower"):
        plan([HEAD, CARD], addable=[CARD], workers=3)
    with pytest.raises(MasmError, match="only 0 here: use --no-gpu"):
        plan([HEAD], gpu=True)
    with pytest.raises(MasmError, match="only 0 here: add a node"):
        plan([{}])
