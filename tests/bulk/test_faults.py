"""Whatever fails, the results end as an undisturbed run's, and nobody sees a part of a run."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from random import Random

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import ray

from masm_ray import Effort, read_results
from masm_ray.bulk import BulkJob, batches, ray_data
from masm_ray.errors import MasmError
from masm_ray.results import parts
from masm_ray.storage import Location
from tests.bulk.cluster import local_cluster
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
        assert answers(out) == self.after
        names = [file.location.relative_to(out) for file in out.list_files()]
        visible = [name for name in names if name.endswith(".parquet")]
        assert sum(len(parts.read_part(out / name)) for name in visible) == len(self.after)
        assert [name for name in names if name.startswith("_staging")] == []


@pytest.fixture(scope="module")
def nights(s3_server, classifier):
    return Nights(classifier)


@pytest.fixture(scope="module")
def cluster(s3_server):
    with local_cluster(1, 1) as running:
        yield running


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setitem(batches.BATCH_BYTES, Effort.FAST, 8_000)
    monkeypatch.setattr(parts, "ROWS_PER_PART", 300)
    monkeypatch.setattr(ray_data, "STALL_SECONDS", 90)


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
        nights.check_finished(out)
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
    class Doomed:
        def __init__(self, *arguments):
            pass

        def __call__(self, block):
            os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr("masm_ray.bulk.ray_data.Classify", Doomed)
    monkeypatch.setattr("masm_ray.bulk.ray_data.MOST_LOSSES_IN_A_ROW", 2)
    out = nights.copy_of_first(Location.of(tmp_path))
    with pytest.raises(MasmError, match="Workers were lost 2 times"):
        nights.run(out)
    assert answers(out) == nights.before


def test_a_node_lost_for_good_from_a_full_cluster_leaves_the_work_to_the_rest(
    nights, cluster, tmp_path, monkeypatch
):
    class Slow(ray_data.Classify):
        """Each worker then holds batches when the node goes."""

        def __call__(self, block):
            time.sleep(0.1)
            return super().__call__(block)

    monkeypatch.setattr(ray_data, "Classify", Slow)
    monkeypatch.setattr(ray_data, "IN_FLIGHT_PER_WORKER", 20_000)
    nights.run(tmp_path / "undisturbed.parquet", use_ray=False)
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


def test_a_killed_worker_a_lost_node_and_an_outage_of_s3_cost_nothing(
    nights, cluster, s3_server, s3_bucket, monkeypatch
):
    # With little in flight, the workers are still busy when each fault comes.
    monkeypatch.setattr("masm_ray.bulk.ray_data.IN_FLIGHT_PER_WORKER", 20_000)
    out, restart = (
        nights.copy_of_first(Location.of(s3_bucket)),
        threading.Timer(2, s3_server.come_back),
    )

    def kill_a_worker():
        actors = ray._private.state.actors(actor_state_name="ALIVE").values()
        os.kill(next(a["Pid"] for a in actors if "Classify" in a["ActorClassName"]), signal.SIGKILL)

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
    # A write that timed out may land after its retry was moved on. The next run removes it.
    assert nights.run(out).read == 0
    nights.check_finished(out)
