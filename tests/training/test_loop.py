"""The loop and its planning, without Ray."""

import json

import pytest
import torch

from masm_ray import MasmError
from masm_ray.training.checkpoint import Checkpoint, best_of
from masm_ray.training.job import TrainingJob
from masm_ray.training.loop import run_loop
from masm_ray.training.plan import Plan
from tests.toy import TOPICS

QUICK = {"max_steps": 6, "validate_every": 2, "validation_episodes": 10}


def job_for(toy, method="proto", splits=None, **settings):
    options = {"method": method, "vectors": str(toy / "words.vec"), "splits": splits}
    return TrainingJob(toy / "data.jsonl", toy / "none", settings=QUICK | settings, **options)


def trained(job, checkpoint=None):
    checkpoint, kept = checkpoint or Checkpoint({}), []
    run_loop(job.learner(), checkpoint, lambda each: kept.append(each.to_bytes()))
    return checkpoint, kept


def test_training_validation_and_test_classes_are_disjoint(toy, tmp_path):
    split = job_for(toy).split
    assert sorted(split.train.classes + split.val.classes) == TOPICS
    (tmp_path / "s.json").write_text(json.dumps({"train": TOPICS[:7], "test": TOPICS[7:]}))
    split = job_for(toy, splits=tmp_path / "s.json").split
    assert sorted(split.train.classes + split.val.classes) == TOPICS[:7]
    assert (split.train_shape.ways, split.val_shape.ways) == (4, 3)


@pytest.mark.parametrize("method", ["mapn", "masm"])
def test_a_resumed_run_ends_exactly_as_an_undisturbed_one(toy, wordnet, method):
    _, whole = trained(job_for(toy, method))
    _, rest = trained(job_for(toy, method), Checkpoint.from_bytes(whole[1]))
    assert rest == whole[2:]


def test_when_no_step_helps_it_stops_early_and_keeps_the_start(toy):
    job = job_for(toy, max_steps=1000, patience=3, learning_rate=1e-12, head_learning_rate=0.1)
    checkpoint, _ = trained(job)
    assert [point.step for point in checkpoint.curve] == [0, 2, 4, 6]
    assert best_of(checkpoint.curve).step == 0
    start, scale = job.learner().weights, "method.sharpness.log_scale"
    assert all(torch.equal(start[name], checkpoint.best_weights[name]) for name in start)
    assert not torch.equal(start[scale], checkpoint.weights[scale])


def test_training_stops_at_the_first_validation_past_its_time(toy, monkeypatch):
    clock = iter(range(0, 1000, 10))  # read at the start, and at each validation
    monkeypatch.setattr("masm_ray.training.loop.time.thread_time", lambda: next(clock))
    checkpoint, _ = trained(job_for(toy, max_steps=100, max_seconds=25))
    assert [point.step for point in checkpoint.curve] == [0, 2, 4]


def test_a_rate_of_zero_freezes_the_encoder(toy):
    weights = job_for(toy, "mapn", learning_rate=0).learner().weights
    assert weights and all(name.startswith("method.") for name in weights)


def test_a_loss_that_turns_nan_stops_the_loop(toy):
    with pytest.raises(MasmError, match=r"^The loss turned NaN"):
        trained(job_for(toy, "mapn", learning_rate=1e300))


def test_each_part_of_masm_can_be_switched_off_and_changes_the_loss(wordnet, tmp_path):
    def loss(**settings):
        job = TrainingJob(
            "examples/en/history.csv",
            tmp_path,
            method="masm",
            settings={"shots": 2, "min_count": 2} | settings,
        )
        return job.learner().step(0)

    whole = loss()
    assert loss() == whole
    plan = Plan.of("masm", "heads")
    parts = [name for name, value in plan.fingerprint().items() if value is True]
    assert len(parts) == 7
    for part in parts:
        assert loss(**{part: False}) != whole, part


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"heads": 4}, "no setting heads; they have .*filters"),
        ({"filters": 0.5}, "whole number above 0"),
        ({"learning_rate": float("nan")}, "number of at least 0"),
        ({"hard_episodes": 1}, "true or false"),
        ({"dropout": 1}, "below 1"),
    ],
)
def test_a_wrong_setting_is_named(settings, cause):
    with pytest.raises(MasmError, match=cause):
        Plan.of("mapn", "cnn", settings=settings)
