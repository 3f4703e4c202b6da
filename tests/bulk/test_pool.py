from masm_ray.bulk.pool import Pool, plan_pool
from masm_ray.effort import Effort

GIB = 2**30
LAPTOP = {"CPU": 8, "memory": 16 * GIB}
GPU_NODE = {"CPU": 16, "GPU": 2, "memory": 64 * GIB}


def test_there_is_a_worker_a_core():
    assert plan_pool([LAPTOP, LAPTOP], Effort.BALANCED) == Pool(16, 16, 1, 0)


def test_scarce_memory_means_fewer_workers_with_more_threads():
    assert plan_pool([{"CPU": 8, "memory": 2.5 * GIB}], Effort.BALANCED) == Pool(2, 2, 4, 0)


def test_workers_share_the_gpus():
    assert plan_pool([LAPTOP, GPU_NODE], Effort.BALANCED) == Pool(8, 8, 1, 0.25)
    assert plan_pool([GPU_NODE], Effort.THOROUGH, workers=2) == Pool(2, 2, 1, 1)
    assert plan_pool([GPU_NODE], Effort.THOROUGH, workers=5) == Pool(5, 5, 1, 0.3333)


def test_the_student_alone_takes_no_gpu():
    assert plan_pool([GPU_NODE], Effort.FAST) == Pool(16, 16, 1, 0)


def test_more_workers_than_cores_are_left_to_the_autoscaler():
    assert plan_pool([LAPTOP], Effort.FAST, workers=20) == Pool(20, 8, 1, 0)
    assert plan_pool([{"memory": GIB}], Effort.FAST) == Pool(1, 1, 1, 0)
