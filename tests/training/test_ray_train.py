"""Training through a real Ray head and autoscaler, whose worker nodes declare a GPU."""

import json
import os
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest
import ray
import torch

from masm_ray import MasmError, read_results
from masm_ray.cluster import connect
from masm_ray.cluster.ray_internals import pending_placement_groups
from masm_ray.model import Model
from masm_ray.storage import Location
from masm_ray.training.checkpoint import Checkpoint, Point, best_of, checkpoint_file
from masm_ray.training.job import TrainingJob
from tests.autoscaler import autoscaling_cluster
from tests.cli.test_commands import masm
from tests.ray_head import wait_until
from tests.toy import toy_rows, write_rows

SETTINGS = {
    "max_steps": 120,
    "validate_every": 20,
    "validation_episodes": 30,
    "episodes_per_step": 3,  # so that two workers get unequal shares
    "hard_episodes": True,
    "filters": 32,
}


def job_for(toy, out, data=None, report=lambda message: None, **settings):
    options = {"method": "mapn", "vectors": str(toy / "words.vec"), "settings": SETTINGS | settings}
    return TrainingJob(data or toy / "data.jsonl", out, report=report, **options)


def assert_same_weights(one, other):
    ours, theirs = Model.load(one).state_dict(), Model.load(other).state_dict()
    for name, weight in ours.items():
        assert torch.allclose(weight, theirs[name], atol=2e-3), name


@pytest.fixture(scope="module")
def cluster(s3_server):
    """An actor holds one of the head's two CPUs throughout, as a Serve replica would."""
    with autoscaling_cluster() as cluster:
        with connect():
            replica = ray.remote(num_cpus=1, lifetime="detached")(type("Replica", (), {}))
            ray.get(replica.options(name="replica").remote().__ray_ready__.remote())
        yield cluster


@pytest.fixture
def new_nodes(cluster):
    """Starts the test with no worker node, and gives a function that lists those launched since."""
    for node in cluster.launched():
        cluster.kill(node.id)
    known = len(cluster.launched())
    yield lambda: cluster.launched()[known:]
    cluster.limit("gpu", 2)


def last_run(cluster):
    """As the dashboard has it."""
    runs = cluster.head.api("/api/train/v2/runs/v1")["train_runs"]
    return max(runs, key=lambda run: run["start_time_ns"])


def live_controllers(cluster):
    actors = cluster.head.listed("actors")
    return [a for a in actors if (a["class_name"], a["state"]) == ("TrainController", "ALIVE")]


def nodes_of(attempt):
    return {worker["node_id"] for worker in attempt["workers"]}


@pytest.fixture(scope="module")
def undisturbed(cluster, toy, tmp_path_factory):
    out, before, said = tmp_path_factory.mktemp("undisturbed"), cluster.launched(), []
    handlers = {signal.getsignal(signal.SIGINT)}
    curve = job_for(toy, out, report=said.append).run(
        gpu=False, watch=lambda progress: handlers.add(signal.getsignal(signal.SIGINT))
    )
    assert best_of(curve).step > 60
    launched = cluster.launched()[len(before) :]
    return SimpleNamespace(
        out=out, curve=curve, said=said, handlers=handlers, launched=launched, run=last_run(cluster)
    )


def test_training_on_cpus_fits_beside_a_replica_and_starts_no_node(undisturbed):
    assert undisturbed.launched == []
    assert not any("Waiting" in line for line in undisturbed.said)


def test_tokenising_reserves_no_cpu_that_a_node_could_be_started_for(cluster, undisturbed):
    job = undisturbed.run["job_id"]
    tasks = [t for t in cluster.head.listed("tasks") if t["job_id"] == job]
    asked = {t["name"]: t["required_resources"] for t in tasks if t["type"] == "NORMAL_TASK"}
    assert "MapBatches(tokenise)" in asked
    assert [name for name, resources in asked.items() if "CPU" in resources] == []


def test_ctrl_c_is_left_to_the_program_throughout_a_run(undisturbed):
    assert len(undisturbed.handlers) == 1


def test_the_dashboard_has_the_run_with_its_metrics_and_checkpoints(cluster, undisturbed):
    run = undisturbed.run
    assert (run["name"], run["status"]) == ("masm-train-mapn", "FINISHED")
    (worker,) = run["attempts"][0]["workers"]
    log = cluster.head.log(worker["node_id"], f"annotations_{worker['pid']}.log")
    reports = [json.loads(line)["fields"] for line in log.splitlines()]
    assert [Point(**json.loads(each["metrics"])) for each in reports] == undisturbed.curve
    names = [each["checkpoint_dir_name"] for each in reports if each["has_checkpoint"] == "true"]
    assert names == [f"step-{point.step}" for point in undisturbed.curve]


def once_mid_run(action):
    """A `watch` that acts after the second validation."""
    actions = [action]

    def watch(progress):
        if len(progress.curve) >= 2 and actions:
            actions.pop()()

    return watch


def test_two_workers_that_lose_a_node_get_another_and_give_the_model_of_one_worker(
    undisturbed, cluster, new_nodes, toy, tmp_path
):
    watch = once_mid_run(lambda: cluster.kill(new_nodes()[0].id))
    curve = job_for(toy, tmp_path).run(workers=2, gpu=False, watch=watch)

    lost, replacement = new_nodes()
    attempts = sorted(last_run(cluster)["attempts"], key=lambda each: each["start_time_ns"])
    assert lost.id in nodes_of(attempts[0]) and replacement.id in nodes_of(attempts[-1])
    losses = [[point.loss for point in each[1:]] for each in (curve, undisturbed.curve)]
    assert losses[0] == pytest.approx(losses[1], abs=1e-3)
    assert_same_weights(tmp_path, undisturbed.out)


@pytest.mark.soak
def test_the_wait_for_a_lost_node_that_nothing_replaces_is_reported_and_ends(
    cluster, new_nodes, toy, tmp_path, monkeypatch
):
    monkeypatch.setenv("MASM_WAIT_SECONDS", "30")
    said = []

    @once_mid_run
    def watch():
        cluster.limit("gpu", 0)
        cluster.kill(new_nodes()[0].id)

    with connect():  # the caller's own Ray, which outlives the run
        with pytest.raises(MasmError, match=r"Gave up .* 2 x \(1 CPU\) for training"):
            job_for(toy, tmp_path, report=said.append).run(workers=2, gpu=False, watch=watch)
        assert said[-1].startswith("Waiting up to")
        wait_until(lambda: not live_controllers(cluster), "the run to be ended")
        wait_until(lambda: not pending_placement_groups(), "the request to be withdrawn")
    assert Checkpoint.from_bytes(checkpoint_file(Location.of(tmp_path)).read_bytes()).curve[1:]


@pytest.mark.soak
def test_the_loss_of_ray_trains_controller_gives_a_plain_message(cluster, toy, tmp_path):
    watch = once_mid_run(lambda: os.kill(live_controllers(cluster)[0]["pid"], signal.SIGKILL))
    with pytest.raises(MasmError, match="lost a process on the driver's node"):
        job_for(toy, tmp_path).run(gpu=False, watch=watch)


def test_an_interrupted_run_resumes_from_s3_but_not_with_other_data_or_settings(
    undisturbed, cluster, new_nodes, toy, s3_bucket, tmp_path
):
    cluster.limit("gpu", 0)
    out = Location.of(s3_bucket) / "model"
    command = ["train", toy / "data.jsonl", "--out", out, "--method", "mapn"]
    command += ["--vectors", toy / "words.vec", *(f"--set={k}={v}" for k, v in SETTINGS.items())]
    started = [sys.executable, "-m", "masm_ray.cli", *map(str, command), "--no-gpu"]
    with subprocess.Popen(started, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "loss" in line)
        process.terminate()
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert 0 < Checkpoint.from_bytes(checkpoint_file(out).read_bytes()).curve[-1].step < 120

    other_data = write_rows(tmp_path / "other.jsonl", toy_rows(seed=9))
    with pytest.raises(MasmError, match="unfinished run that differs in data"):
        job_for(toy, out, other_data).run()
    assert "differs in shots" in masm(*command, "--shots", 2)

    # As a job, which falls back on CPUs since there can be no GPU.
    done = cluster.head.submit("--", "python", "jobs/train.py", *command[1:])
    assert done.returncode == 0, done.stdout + done.stderr
    for words in ("with 1 CPU worker", "Resuming after step", "points (95% interval"):
        assert words in done.stdout
    assert_same_weights(out, undisturbed.out)
    kept = [file.location.name for file in (out / "_training").list_files()]
    assert kept == ["curves.csv", "curves.png"]


@pytest.mark.soak
def test_a_loss_that_turns_nan_stops_the_run_and_spares_the_earlier_model(
    undisturbed, cluster, toy
):
    out = undisturbed.out
    before = (out / "model.json").read_bytes()
    with pytest.raises(MasmError, match=r"^The loss turned NaN"):
        job_for(toy, out, learning_rate=1e300).run(gpu=False)
    assert (out / "model.json").read_bytes() == before
    run = last_run(cluster)
    assert (run["status"], len(run["attempts"])) == ("ERRORED", 1)


def test_ray_job_submit_brings_up_a_gpu_worker_from_zero(undisturbed, cluster, new_nodes):
    """The node only declares its GPU, so the job goes as far as testing the card."""
    earlier = shutil.copytree(undisturbed.out, cluster.head.folder / "out/sample-model")
    done = cluster.head.submit("jobs/train.py")

    (node,) = new_nodes()
    assert node.gpus == 1
    assert "1 x (1 CPU, 1 GPU) for training: the autoscaler has to add a node" in done.stdout
    actors = cluster.head.listed("actors")
    on_node = [actor["class_name"] for actor in actors if actor["node_id"] == node.id]
    assert on_node == ["RayTrainWorker"]  # one, so it was not retried
    assert done.returncode != 0
    assert "Cannot use the GPU of the node" in done.stdout and "Traceback" not in done.stdout
    assert last_run(cluster)["status"] == "ERRORED"
    assert_same_weights(earlier, undisturbed.out)


@pytest.mark.soak
def test_ray_job_submit_trains_on_the_bundled_sample_on_cpus_if_there_can_be_no_gpu(
    cluster, new_nodes, tmp_path
):
    cluster.limit("gpu", 0)
    done = cluster.head.submit("jobs/train.py")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "with 1 CPU worker" in done.stdout and "points (95% interval" in done.stdout
    options = ["--examples", "examples/en/examples.csv", "--out", tmp_path / "results", "--no-ray"]
    model = cluster.head.folder / "out/sample-model"
    assert masm("classify", "examples/en/records.csv", "--model", model, *options) == 0
    assert len(set(read_results(tmp_path / "results")["label"].to_pylist())) == 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--gpu --workers 64", "asks for 4 GPU workers, and there can be only 2"),
        ("--shots 10", "4 classes with at least 11 distinct texts"),
        ("--method best", "no method best"),
        ("--set speed", "NAME=VALUE"),
        ("--vectors a.vec --encoder some/transformer", "Word vectors go with"),
        ("--settings examples/README.md", "not valid TOML"),
    ],
)
def test_options_override_the_settings_file_and_what_cannot_work_is_refused(
    cluster, tmp_path, options, cause
):
    out = tmp_path / "model"
    if "--settings" not in options:
        options += " --settings jobs/train.toml"
    assert cause in masm("train", "--out", out, *options.split())
    assert not out.exists()
