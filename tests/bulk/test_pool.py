import os

import pytest

from masm_ray.bulk import job
from masm_ray.bulk.pool import MIB, Pool, Workload, plan_pool
from masm_ray.cluster.capacity import Capacity

GIB = 2**30
CPU_NODE = {"CPU": 8, "memory": 16 * GIB}
GPU_NODE = {"CPU": 16, "GPU": 2, "memory": 64 * GIB}
FAST, BALANCED, THOROUGH = (Workload(GIB, share) for share in (0, 0.01, 1))


def plan(free, work, workers=None, addable=()):
    return plan_pool(Capacity(free, free, list(addable)), work, workers)


def test_there_is_a_worker_for_each_free_core():
    assert plan([CPU_NODE, CPU_NODE | {"CPU": 2.5}], BALANCED) == Pool(10)


def test_students_queue_for_busy_cores_only_where_that_starts_no_node():
    busy = [CPU_NODE | {"CPU": 2}]
    assert plan_pool(Capacity(busy, [CPU_NODE], [GPU_NODE]), FAST) == Pool(2)
    assert plan_pool(Capacity(busy, [CPU_NODE], []), FAST) == Pool(8)


def test_scarce_memory_means_fewer_workers_with_more_threads():
    assert plan([{"CPU": 8, "memory": 2.5 * GIB}], BALANCED) == Pool(2, cpus_each=4)


def test_one_gpu_among_many_cpu_nodes_leaves_the_students_their_cores():
    nodes = [CPU_NODE] * 100 + [CPU_NODE | {"GPU": 1}]
    assert plan(nodes, Workload(1000 * GIB, 0.0002)) == Pool(808, 1, 4, 0.25)


def test_teachers_share_what_is_free_of_the_gpus():
    assert plan([GPU_NODE], THOROUGH).teachers == 8
    assert plan([GPU_NODE | {"GPU": 0.5}], THOROUGH) == Pool(1, 1, 2, 0.25)
    assert plan([GPU_NODE], THOROUGH, workers=2) == Pool(1, 1, 2, 1)
    assert plan([GPU_NODE], THOROUGH, workers=5) == Pool(1, 1, 5, 0.3333)


def test_the_student_alone_takes_no_gpu_and_starts_no_gpu_node():
    assert plan([GPU_NODE], FAST) == Pool(16)
    assert plan([CPU_NODE], Workload(10_000 * GIB, 0), addable=[GPU_NODE] * 8) == Pool(8)


def test_gpus_are_started_for_the_teacher_as_far_as_it_has_work():
    def gpus(work, workers=None):
        pool = plan([CPU_NODE], work, workers, addable=[CPU_NODE | {"GPU": 1}] * 8)
        return pool.teachers * pool.gpus_each

    assert gpus(Workload(1000, 1)) == 0.25
    assert gpus(THOROUGH) == 1
    assert gpus(Workload(1000 * GIB, 1)) == gpus(THOROUGH, workers=64) == 8
    assert gpus(BALANCED) == 0 < gpus(Workload(100 * GIB, 0.01))


def test_cpu_nodes_are_started_only_for_long_work_or_when_asked():
    addable = [{"CPU": 8}] * 10
    assert plan([CPU_NODE], FAST, addable=addable).students == 8
    assert plan([CPU_NODE], Workload(10_000 * GIB, 0), addable=addable).students == 88
    assert plan([CPU_NODE], FAST, workers=20).students == 20
    assert plan([{"memory": GIB}], FAST) == Pool(1)


def test_batches_are_seconds_of_work_and_several_to_a_worker():
    assert Workload(1000 * GIB, 0).batch_bytes(800) == 128 * MIB
    assert Workload(100 * GIB, 0).batch_bytes(8) == 32 * MIB
    assert FAST.batch_bytes(8) == 8 * MIB
    assert THOROUGH.batch_bytes(8) < MIB < THOROUGH.batch_bytes(8, on_gpu=True)


@pytest.mark.parametrize(
    ("files", "cores", "effort", "on_ray"),
    [(1, 4, "fast", False), (2, 4, "fast", True), (1, 5, "fast", True), (1, 2, "thorough", True)],
)
def test_a_large_local_input_uses_ray_unless_threads_keep_the_machine_busy(
    tmp_path, monkeypatch, files, cores, effort, on_ray
):
    monkeypatch.setattr(job, "SMALL_INPUT_BYTES", 10)
    monkeypatch.setattr(os, "process_cpu_count", lambda: cores)
    for number in range(files):
        (tmp_path / f"{number}.csv").write_text("text\nno pay since May\n")
    bulk = job.BulkJob(tmp_path / "*.csv", tmp_path / "out", effort=effort)
    assert bulk._needs_ray(bulk.columns) == on_ray
