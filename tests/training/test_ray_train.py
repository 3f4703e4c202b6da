"""Training through a real Ray head, started as an operator would start it."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import ray
import torch

from masm_ray import MasmError, read_results
from masm_ray.model import Model
from masm_ray.storage import Location
from masm_ray.training.checkpoint import Checkpoint, best_of, checkpoint_file
from masm_ray.training.job import TrainingJob
from tests.cli.test_commands import masm
from tests.toy import toy_rows, write_rows

SETTINGS = {
    "max_steps": 120,
    "validate_every": 20,
    "validation_episodes": 30,
    "episodes_per_step": 3,  # so that two workers get unequal shares
    "hard_episodes": True,
    "filters": 32,
}


def job_for(toy, out, data=None, **settings):
    options = {"method": "mapn", "vectors": str(toy / "words.vec"), "settings": SETTINGS | settings}
    return TrainingJob(data or toy / "data.jsonl", out, **options)


def assert_same_weights(one, other):
    ours, theirs = Model.load(one).state_dict(), Model.load(other).state_dict()
    for name, weight in ours.items():
        assert torch.allclose(weight, theirs[name], atol=2e-3), name


@pytest.fixture(scope="module")
def undisturbed(head, toy, tmp_path_factory):
    out = tmp_path_factory.mktemp("undisturbed")
    handlers = {signal.getsignal(signal.SIGINT)}
    curve = job_for(toy, out).run(
        workers=1, watch=lambda progress: handlers.add(signal.getsignal(signal.SIGINT))
    )
    assert best_of(curve).step > 60
    return SimpleNamespace(out=out, curve=curve, sigint_handlers=handlers)


def test_keep_sigint_handler_leaves_ctrl_c_to_the_program_throughout_a_run(undisturbed):
    assert len(undisturbed.sigint_handlers) == 1


def test_two_workers_one_killed_mid_run_give_the_model_of_one_worker(undisturbed, toy, tmp_path):
    killed = []

    def kill_a_worker(progress):
        if len(progress.curve) >= 2 and not killed:
            actors = ray._private.state.actors(actor_state_name="ALIVE").values()
            pids = [a["Pid"] for a in actors if a["ActorClassName"] == "RayTrainWorker"]
            os.kill(pids[-1], signal.SIGKILL)
            killed.append((len(pids), progress.step))

    curve = job_for(toy, tmp_path).run(workers=2, watch=kill_a_worker)
    assert killed[0][0] == 2 and killed[0][1] < 120
    losses = [[point.loss for point in each[1:]] for each in (curve, undisturbed.curve)]
    assert losses[0] == pytest.approx(losses[1], abs=1e-3)
    assert_same_weights(tmp_path, undisturbed.out)


def test_an_interrupted_run_resumes_from_s3_but_not_with_other_data_or_settings(
    undisturbed, toy, s3_bucket, tmp_path, capsys
):
    out = Location.of(s3_bucket) / "model"
    command = ["train", toy / "data.jsonl", "--out", out, "--method", "mapn"]
    command += ["--vectors", toy / "words.vec", *(f"--set={k}={v}" for k, v in SETTINGS.items())]
    started = [sys.executable, "-m", "masm_ray.cli", *map(str, command)]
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

    assert masm(*command) == 0
    shown = capsys.readouterr()
    assert "Resuming after step" in shown.err and "better than the untrained" in shown.out
    assert_same_weights(out, undisturbed.out)
    kept = [file.location.name for file in (out / "_training").list_files()]
    assert kept == ["curves.csv", "curves.png"]


def test_a_loss_that_turns_nan_stops_the_run_and_spares_the_earlier_model(undisturbed, toy):
    out = undisturbed.out
    before = (out / "model.json").read_bytes()
    with pytest.raises(MasmError, match="loss turned NaN"):
        job_for(toy, out, learning_rate=1e300).run()
    assert (out / "model.json").read_bytes() == before


def test_ray_job_submit_trains_on_the_bundled_sample_exactly_as_typed(head, tmp_path):
    ray_command = Path(sys.executable).with_name("ray")
    done = subprocess.run(
        [ray_command, "job", "submit", "jobs/train.py"],
        env=os.environ | {"RAY_API_SERVER_ADDRESS": head.jobs_url},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "untrained encoder" in done.stdout
    options = ["--examples", "examples/en/examples.csv", "--out", tmp_path / "results", "--no-ray"]
    model = head.folder / "out/sample-model"
    assert masm("classify", "examples/en/records.csv", "--model", model, *options) == 0
    assert len(set(read_results(tmp_path / "results")["label"].to_pylist())) == 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--gpu --workers 64", "asks for 64 GPUs"),
        ("--shots 10", "4 classes with at least 11 distinct texts"),
        ("--method best", "no method best"),
        ("--set speed", "NAME=VALUE"),
        ("--vectors a.vec --encoder some/transformer", "Word vectors go with"),
        ("--settings examples/README.md", "not valid TOML"),
    ],
)
def test_options_override_the_settings_file_and_what_cannot_work_is_refused(
    head, tmp_path, options, cause
):
    out = tmp_path / "model"
    if "--settings" not in options:
        options += " --settings jobs/train.toml"
    assert cause in masm("train", "--out", out, *options.split())
    assert not out.exists()
