"""Bulk runs from S3 to S3 on three hosts, while one of them fails."""

import os
import random
import subprocess
import time
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
import pyarrow.fs
import pytest

from masm_ray import read_results
from masm_ray.storage import Location
from tests.conftest import column
from tests.hosts import BRIDGE_ADDRESS, RAY_ADDRESS, SCRIPTS, Host, RayCluster, bridge
from tests.s3_server import BUCKET, S3Server, running

pytestmark = pytest.mark.soak

FILES, RECORDS_PER_FILE = 120, 10_000
STORE = Location.of(f"s3://{BUCKET}")
PATIENCE_SECONDS = 900


@pytest.fixture(scope="module")
def store(classifier, tmp_path_factory):
    """An S3 server on the bridge, with the classifier and the records."""
    words = " ".join(column("en/records.csv", "text")).split()
    generator = random.Random(0)
    with bridge(), running(S3Server(tmp_path_factory.mktemp("s3"), BRIDGE_ADDRESS)):
        classifier.save(STORE / "classifier")
        for file in range(FILES):
            ids = [f"{file}-{row}" for row in range(RECORDS_PER_FILE)]
            starts = generator.choices(range(len(words) - 12), k=len(ids))
            texts = [" ".join(words[start : start + 12]) for start in starts]
            with (STORE / f"records/{file:03}.csv").open_output() as output:
                pyarrow.csv.write_csv(pa.table({"id": ids, "text": texts}), output)
        yield


@pytest.fixture
def cluster(store, tmp_path):
    with RayCluster(tmp_path) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def undisturbed(store, tmp_path_factory):
    out = STORE / "undisturbed/results"
    with RayCluster(tmp_path_factory.mktemp("logs")) as cluster, classifying(cluster, out) as run:
        wait_until(lambda: all(worker.is_working() for worker in cluster.workers), run)
        run.wait(PATIENCE_SECONDS)
        assert not cluster.has_lost_a_node()
    return results_in(out)


@contextmanager
def classifying(cluster, out):
    """The run goes on during the block, and must then succeed."""
    run = cluster.head.start(
        *(SCRIPTS / "masm", "classify", str(STORE / "records"), "--out", str(out)),
        *("--classifier", str(STORE / "classifier"), "--address", RAY_ADDRESS, "--effort", "fast"),
        stdin=subprocess.DEVNULL,
    )
    yield run
    assert run.wait(PATIENCE_SECONDS) == 0


def wait_until(condition, run):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert run.poll() is None, "The run ended too early."
        assert time.monotonic() < deadline
        time.sleep(0.1)


def bytes_in(folder):
    return sum(file.size for file in folder.list_files())


@contextmanager
def disturbed(cluster, out, fault):
    """`fault` befalls a busy worker once some results are written, and while many are not."""
    victim = cluster.workers[0]
    whole = bytes_in(STORE / "undisturbed/results")

    def is_under_way():
        assert not cluster.has_lost_a_node()
        return bytes_in(out / "_staging") > whole / 100 and victim.is_working()

    with classifying(cluster, out) as run:
        wait_until(is_under_way, run)
        fault(victim)
        assert bytes_in(out) < 0.75 * whole
        wait_until(cluster.has_lost_a_node, run)
        yield victim, run


def results_in(out):
    """What `read_results` gives. A plain Parquet reader must find just the same rows."""
    results = read_results(out)
    s3 = pyarrow.fs.S3FileSystem(
        endpoint_override=os.environ["AWS_ENDPOINT_URL"], region=os.environ["AWS_DEFAULT_REGION"]
    )
    plain = pyarrow.dataset.dataset(str(out).removeprefix("s3://"), filesystem=s3).to_table()
    assert plain.sort_by("id").equals(results.select(plain.column_names).sort_by("id"))
    return results.drop_columns("run")


def test_hosts_share_no_folder_and_have_no_way_out(cluster):
    cluster.head.run("touch", "mark", "/tmp/mark", "/dev/shm/mark")
    for worker in cluster.workers:
        worker.run("sh", "-ec", "for f in mark /tmp/mark /dev/shm/mark; do test ! -e $f; done")
        worker.run("sh", "-ec", 'test -z "$(ip route show default)"')


def test_an_undisturbed_run_has_each_record_once(undisturbed):
    ids = [f"{file}-{row}" for file in range(FILES) for row in range(RECORDS_PER_FILE)]
    assert undisturbed["id"].equals(pa.chunked_array([ids]))
    assert len(undisturbed["label"].unique()) > 3


@pytest.mark.parametrize("fault", [Host.kill, Host.cut_link], ids=["killed", "cut off"])
def test_a_lost_host_changes_no_result(undisturbed, cluster, fault):
    out = STORE / fault.__name__ / "results"
    with disturbed(cluster, out, fault):
        pass
    assert results_in(out).equals(undisturbed)


def test_a_host_that_comes_back_changes_no_result(undisturbed, cluster):
    out = STORE / "restored/results"
    # It reaches the store first, so its old tasks can write before they learn that it is dead.
    with disturbed(cluster, out, Host.cut_link) as (victim, run), victim.restoring_link():
        assert run.poll() is None
        time.sleep(10)
    assert results_in(out).equals(undisturbed)
