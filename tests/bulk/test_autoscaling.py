"""What a run asks of Ray's real autoscaler, whose only workers declare a GPU. It starts at zero."""

import time

import pyarrow.parquet as pq
import pytest

from masm_ray import MasmError, read_results
from masm_ray.bulk import BulkJob, job, pool
from masm_ray.bulk.answering import Answerer
from masm_ray.cluster import connect
from tests.autoscaler import autoscaling_cluster
from tests.bulk.cluster import teachers_on_declared_gpus

RECORDS = "examples/en/records.csv"


@pytest.fixture(scope="module")
def cluster():
    with autoscaling_cluster() as running, connect():
        yield running


def test_a_fast_run_that_fills_the_head_starts_no_node(cluster, classifier, tmp_path, monkeypatch):
    class Slow(Answerer):
        """Ray Data's own autoscaler would ask for a node after ten seconds of full CPUs."""

        def answer(self, records):
            time.sleep(1)
            return Answerer.answer(self, records)

    monkeypatch.setattr(job, "Answerer", Slow)
    monkeypatch.setattr(pool, "MOST_BATCH_BYTES", 2_000)
    summary = BulkJob(RECORDS, tmp_path / "out", effort="fast").run(classifier)
    assert summary.on_ray and summary.read == len(read_results(tmp_path / "out"))
    assert cluster.launched() == []
    tasks = (task for task in cluster.head.listed("tasks") if task["type"] == "NORMAL_TASK")
    assert {tuple(task["required_resources"].items()) for task in tasks} == {(), (("CPU", 1),)}


def test_a_thorough_run_starts_one_gpu_node_for_its_teacher(
    cluster, classifier, tmp_path, monkeypatch
):
    def run(name, **options):
        BulkJob(RECORDS, tmp_path / name, effort="thorough", **options).run(classifier)
        return pq.read_table(tmp_path / name).select(["id", "label", "status", "answered_by"])

    with monkeypatch.context() as patch:
        batches = teachers_on_declared_gpus(patch, tmp_path / "log")
        assert run("on the cluster") == run("here", use_ray=False)
    (node,) = cluster.launched()
    assert node.gpus == 1 and set(batches()) == {(node.id, "1")}

    with pytest.raises(MasmError, match="--num-gpus=0"):
        run("on a card that torch cannot use")
