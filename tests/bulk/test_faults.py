"""Whatever fails, the results end as an undisturbed run's, and nobody sees a part of a run."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from random import Random
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from masm_ray import read_results
from masm_ray.bulk import BulkJob, job, pool, ray_data
from masm_ray.bulk.answering import Answerer
from masm_ray.cluster import task_map
from masm_ray.errors import MasmError
from masm_ray.results import parts
from masm_ray.results.parquet import read_part
from masm_ray.storage import Location
from masm_ray.storage.backend import StoreUnreachableError
from tests.bulk.cluster import local_cluster, teachers_on_declared_gpus
from tests.conftest import column
from tests.s3_server import BUCKET

SAMPLE = column("en/records.csv", "text")
INBOX = Location.of(f"s3://{BUCKET}/faults/inbox")


def put(name, records, seed):
    rng = Random(seed)
    rows = [{"id": f"{name}{n}", "text": rng.choice([*SAMPLE, ""])} for n in range(records)]
    (INBOX / f"{name}.jsonl").write_bytes("".join(json.dumps(r) + "\n" for r in rows).encode())


def answers(out):
    table = read_results(out).drop_columns("run")
    for name in ("confidence", "novelty"):
        rounded = pc.round(table[name].cast(pa.float64()), 4)
        table = table.set_column(table.column_names.index(name), name, rounded)
    return table


class Nights:
    """A first night's results, and an inbox in which one file has since changed and two came."""

    def __init__(self, classifier):
        self.classifier, self._first = classifier, INBOX.parent / "first"
        put("a", 200, seed=1)
        put("b", 200, seed=2)
        self.run(self._first, use_ray=False)
        put("b", 700, seed=3)
        put("c", 900, seed=4)
        put("d", 5, seed=5)
        self.run(self.copy_of_first(INBOX.parent / "undisturbed"), use_ray=False)
        self.before, self.after = answers(self._first), answers(INBOX.parent / "undisturbed")

    def run(self, out, progress=None, **options):
        return BulkJob(INBOX, out, effort="fast", **options).run(self.classifier, progress)

    def copy_of_first(self, out):
        for file in self._first.list_files():
            (out / file.location.relative_to(self._first)).write_bytes(file.location.read_bytes())
        return out

    def check_finished(self, out):
        """Returns the files that are still staged."""
        assert answers(out) == self.after
        names = [file.location.relative_to(out) for file in out.list_files()]
        visible = [name for name in names if name.endswith(".parquet")]
        assert sum(len(read_part(out / name)) for name in visible) == len(self.after)
        return [name for name in names if name.startswith("_staging")]


@pytest.fixture(scope="module")
def nights(s3_server, classifier):
    return Nights(classifier)


@pytest.fixture(scope="module")
def cluster(s3_server):
    with local_cluster(1, 1) as running:
        yield running


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(pool, "MOST_BATCH_BYTES", 8_000)
    monkeypatch.setattr(parts, "ROWS_PER_PART", 300)
    monkeypatch.setattr(ray_data, "STALL_SECONDS", 90)


class Begun(NamedTuple):
    process: int
    start: tuple


def log_batches(monkeypatch, log):
    """Make workers slow, so that they are busy when a fault comes. Returns a reader of the log."""

    class Logged(Answerer):
        def answer(self, records):
            start = [records[name][0].as_py() for name in ("source", "row")]
            with open(log, "a") as file:
                print(json.dumps([os.getpid(), *start]), file=file)
            time.sleep(0.1)
            with suppress(FileExistsError):  # The first to get here finds its node cut off.
                log.with_suffix(".cut").touch(exist_ok=False)
                raise StoreUnreachableError("Cannot reach the store.")
            return Answerer.answer(self, records)

    def begun():
        lines = map(json.loads, log.read_text().splitlines())
        return [Begun(process, tuple(start)) for process, *start in lines]

    monkeypatch.setattr(job, "Answerer", Logged)
    return begun


def kill_the_driver(nights, classifier_path, folder, times, *options):
    def drive(moment):
        out = nights.copy_of_first(Location.of(folder) / str(moment))
        command = [sys.executable, "-m", "tests.bulk.doomed_driver", moment, "classify", INBOX]
        command += ["--classifier", classifier_path, "--effort", "fast", "--out", out, *options]
        return out, subprocess.run([*map(str, command)], capture_output=True, text=True)

    moments = int(drive(0)[1].stdout.splitlines()[-1])
    resumed = []
    # Parts are cut as batches arrive, so a run on Ray may have a few writes fewer.
    for moment in Random(0).sample(range(1, moments - 7), times):
        out, done = drive(moment)
        assert done.returncode == -signal.SIGKILL, done.stderr
        assert answers(out) in (nights.before, nights.after)
        resumed.append(nights.run(out, use_ray=False).resumed)
        assert nights.check_finished(out) == []
    assert max(resumed) >= 900


def test_a_killed_driver_resumes(nights, classifier_path, s3_bucket):
    kill_the_driver(nights, classifier_path, s3_bucket, 5, "--no-ray")


@pytest.mark.soak
def test_a_driver_killed_at_twenty_moments_on_a_cluster_resumes(
    nights, cluster, classifier_path, s3_bucket
):
    kill_the_driver(nights, classifier_path, s3_bucket, 20, "--address", cluster.address)


def test_a_batch_that_kills_each_worker_fails_the_run_and_keeps_the_old_results(
    nights, cluster, tmp_path, monkeypatch
):
    class Doomed(Answerer):
        def answer(self, records):
            os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(job, "Answerer", Doomed)
    monkeypatch.setattr(task_map, "RETRIES", 1)
    monkeypatch.setattr(ray_data, "RETRIES", 1)
    out = nights.copy_of_first(Location.of(tmp_path))
    with pytest.raises(MasmError, match="lost its worker 2 times"):
        nights.run(out)
    assert answers(out) == nights.before


def test_a_node_lost_for_good_from_a_full_cluster_leaves_the_work_to_the_rest(
    nights, cluster, tmp_path, monkeypatch
):
    nights.run(tmp_path / "undisturbed.parquet", use_ray=False)
    log_batches(monkeypatch, tmp_path / "log")
    faults = [cluster.remove_node]

    def disturb(done):
        if faults and done >= 600:
            faults.pop()()

    try:
        assert nights.run(tmp_path / "disturbed.parquet", disturb).on_ray and not faults
    finally:
        cluster.add_node(1)
    wanted, found = (
        pq.read_table(tmp_path / f"{name}.parquet", columns=["id", "label", "status"])
        for name in ("undisturbed", "disturbed")
    )
    assert found == wanted


@pytest.fixture
def run_losing_a_gpu(nights, cluster, tmp_path, monkeypatch):
    """One of two nodes with a GPU goes for good, once both have begun to classify."""

    def disturb(done):
        if faults and len({node for node, _ in batches()}) == 2:
            faults.pop()()

    def run(out):
        BulkJob(INBOX, out, effort="thorough", workers=2).run(nights.classifier, disturb)
        assert not faults

    monkeypatch.setattr(ray_data, "STALL_SECONDS", 300)
    batches, faults = (
        teachers_on_declared_gpus(monkeypatch, tmp_path / "log"),
        [cluster.remove_node],
    )
    for _ in range(2):
        cluster.add_node(0, gpus=1)
    yield run
    for _ in range(1 + len(faults)):
        cluster.remove_node()


@pytest.mark.soak
def test_a_lost_teacher_leaves_its_batches_to_the_other_gpu(run_losing_a_gpu, nights, tmp_path):
    run_losing_a_gpu(tmp_path / "disturbed")
    BulkJob(INBOX, tmp_path / "calm", effort="thorough", use_ray=False).run(nights.classifier)
    found, wanted = (read_results(tmp_path / n, ["id", "label"]) for n in ("disturbed", "calm"))
    assert found == wanted


@pytest.mark.soak
def test_a_run_into_one_file_says_that_it_waits_for_a_lost_teacher_and_ends(
    run_losing_a_gpu, tmp_path, monkeypatch
):
    monkeypatch.setenv("MASM_WAIT_SECONDS", "5")
    with pytest.raises(MasmError, match=r"waiting for 1 x \(1 GPU\) for classifying"):
        run_losing_a_gpu(tmp_path / "results.csv")
    assert not (tmp_path / "results.csv").exists()


def test_a_killed_worker_a_lost_node_and_an_outage_of_s3_cost_nothing(
    nights, cluster, s3_server, s3_bucket, tmp_path, monkeypatch
):
    batches = log_batches(monkeypatch, tmp_path / "log")
    out, restart = (
        nights.copy_of_first(Location.of(s3_bucket)),
        threading.Timer(2, s3_server.come_back),
    )

    def kill_a_worker():
        os.kill(batches()[-1].process, signal.SIGKILL)

    def interrupt_s3():
        s3_server.go_away()
        restart.start()

    faults = {100: kill_a_worker, 400: cluster.remove_node, 900: interrupt_s3}

    def disturb(done):
        if faults and done >= min(faults):
            assert answers(out) == nights.before
            faults.pop(min(faults))()

    assert nights.run(out, disturb).on_ray
    restart.join()
    assert not faults and answers(out) == nights.after
    # Each of the two losses may cost a batch that was under way, and one whose receipt was lost.
    assert len(batches()) - len({batch.start for batch in batches()}) <= 1 + 4
    assert nights.run(out).read == 0
    # A worker that outlives its node may stage its part at any later time, where no reader looks.
    assert all(name.endswith(".new") for name in nights.check_finished(out))
