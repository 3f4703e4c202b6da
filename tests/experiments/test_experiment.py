import csv
import json
import shutil
from dataclasses import replace
from functools import partial

import pytest

from masm_ray.cli import main
from masm_ray.episodes.shape import Shape
from masm_ray.evaluation.evaluate import evaluate
from masm_ray.experiments import sharing, stored
from masm_ray.experiments.experiment import find_data_sets
from masm_ray.experiments.grid import Conditions, plan_runs
from masm_ray.experiments.stored import RunFolder
from masm_ray.experiments.trial import run_trial
from masm_ray.training import plan
from masm_ray.training.preparation import Preparation
from tests.toy import TOPICS, toy_model

QUICK = ("--no-ray", "--ways=3", "--shots=1", "--split=val", "--set=validation_episodes=5")


@pytest.fixture
def data(toy, tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    shutil.copy(toy / "data.jsonl", folder / "toy.jsonl")
    shutil.copy(toy / "words.vec", folder / "words.vec")
    splits = {"train": TOPICS[:8], "val": TOPICS[8:11], "test": TOPICS[11:]}
    (folder / "toy.splits.json").write_text(json.dumps(splits))
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def experiment(data, out, capsys):
    def run(
        *options, methods=("proto", "avg"), steps=20, episodes=30, vectors="words.vec", status=0
    ):
        command = ["experiment", str(data), f"--out={out}", f"--vectors={data / vectors}"]
        command += [f"--episodes={episodes}", f"--set=max_steps={steps}"]
        with pytest.raises(SystemExit) as end:
            main([*command, *(f"--method={name}" for name in methods), *options])
        said = capsys.readouterr().err
        assert end.value.code == status, said
        return said

    return run


def test_a_grid_runs_on_ray_resumes_and_scores_as_masm_evaluate_does(experiment, data, out):
    vectors, splits = str(data / "words.vec"), data / "toy.splits.json"
    assert "3 of 3 runs are still to do" in experiment()

    def figures():  # all but the training's seconds
        return [row.rsplit(",", 2)[0] for row in (out / "results.csv").read_text().splitlines()]

    first = figures()
    next(out.glob("runs/toy/proto-5-way-1-shot-seed-0.*")).unlink()
    assert "1 of 3 runs are still to do" in experiment("--no-ray")
    assert figures() == first
    assert "made with other settings" in experiment(steps=21, status=1)

    rows = {(r["method"], r["ways"], r["shots"]): r for r in csv.DictReader(first)}
    assert {ways for _, ways, _ in rows} == {"5"}  # there are too few test classes for 10
    model, _ = Preparation(data / "toy.jsonl", method="avg", vectors=vectors).train_here()
    wanted = evaluate(data / "toy.jsonl", Shape(5, 5, 15), model=model, splits=splits, episodes=30)
    assert float(rows["avg", "5", "5"]["accuracy"]) == round(wanted.scores.accuracy.mean, 4)
    assert f"| `avg` | {100 * wanted.scores.accuracy.mean:.1f} ±" in (out / "tables.md").read_text()
    assert {file.name for file in out.glob("*.png")} == {"toy-curves.png", "toy-tsne.png"}


def test_runs_of_another_revision_or_default_are_set_aside(experiment, out, monkeypatch):
    def run(*options):
        return experiment(*QUICK, *options, methods=["proto"], steps=1)

    run("--seeds=2")
    first = {file: file.read_bytes() for file in out.glob("runs/toy/*")}
    with monkeypatch.context() as changed:
        changed.setattr(stored, "REVISION", stored.REVISION + 1)
        assert "another version of the methods: 2." in run()
        assert [run.seed for run in RunFolder(out).results] == [0]
    with monkeypatch.context() as changed:
        defaults = replace(plan._WORD_VECTOR_DEFAULTS, queries=3)
        changed.setattr(plan, "_WORD_VECTOR_DEFAULTS", defaults)
        assert "1 of 1 runs are still to do" in run()
        reasons = [each.reason for each in RunFolder(out).outdated.values()]
        assert reasons.count("another default for queries") == 2
    assert "0 of 2 runs are still to do" in run("--seeds=2")
    assert all(file.read_bytes() == content for file, content in first.items())


def test_a_folder_takes_only_runs_that_can_be_compared_with_its_own(experiment, data, out):
    experiment(*QUICK, methods=["proto"], steps=1)
    shutil.copy(data / "words.vec", data / "renamed.vec")
    assert "1 of 2 runs" in experiment(*QUICK, steps=1, vectors="renamed.vec")
    with (data / "renamed.vec").open("a") as file:
        file.write("\n")
    hatt = partial(experiment, *QUICK, methods=["hatt"], steps=2)
    assert "other vectors" in hatt(vectors="renamed.vec", status=1)
    assert "other split" in experiment("--no-ray", "--split=test", status=1)
    assert "other episodes" in hatt(episodes=31, status=1)
    hatt("--set=validate_every=1", "--set=patience=5")
    rows = {r["method"]: r for r in csv.DictReader((out / "results.csv").read_text().splitlines())}
    assert [rows[name]["steps"] for name in rows] == ["", "2", "1"]
    assert rows["hatt"]["stopped_by"] == "steps"
    assert "on validation classes" in (out / "tables.md").read_text()
    next(out.glob("runs/toy/hatt*")).write_text('{"format_version": 2}')
    assert "is damaged" in hatt(status=1)


def test_a_runs_result_does_not_depend_on_what_its_process_ran_before(data, wordnet, monkeypatch):
    (toy,) = find_data_sets(data).values()
    settings = {"max_steps": 2, "validation_episodes": 5}
    conditions = Conditions(str(data / "words.vec"), 10, settings)
    runs = plan_runs(["toy"], ["masm", "ds-fsl", "proto"], [(5, 1), (5, 2)], seeds=2)[1::2]
    read, word_vectors = [], sharing.word_vectors
    monkeypatch.setattr(sharing, "word_vectors", lambda *a: read.append(a) or word_vectors(*a))

    def outcome(run, version):
        result = run_trial(replace(run, seed=run.seed + 1), toy, conditions, version)
        return result["scores"], result["curve"]

    shared = [outcome(run, "one") for run in runs]
    assert len(read) <= 2  # with the synonyms of the classes' names, and without
    assert shared == [outcome(run, run) for run in runs]


def test_the_frozen_encoder_reads_a_text_once_for_all_variants_and_seeds(
    experiment, out, wordnet, monkeypatch
):
    encoder, read = toy_model().encoder, []
    tokenize = encoder.tokenize
    encoder.tokenize = lambda texts: read.extend(texts) or tokenize(texts)
    monkeypatch.setattr(sharing, "pretrained_encoder", lambda name: encoder)
    variants = ["masm-sentence", "mapn-sentence", "default"]
    settings = ("--set=validate_every=1", "--set=patience=1", "--set=learning_rate=0.1")
    experiment(*QUICK, *settings, "--seeds=2", methods=variants)
    assert len(read) == len(set(read)) > 100
    trainings = [result["training"] for result in RunFolder(out).results.values()]
    assert [each["stopped_by"] for each in trainings if each] == ["patience"] * 4
    assert "| `mapn-sentence` - `default` |" in (out / "tables.md").read_text()


def test_sets_not_studied_in_depth_get_the_papers_methods_and_their_baselines():
    runs = plan_runs(["a", "b"], seeds=2, in_depth=["a"])
    main_ones = {"masm", "meta-sn", "proto", "hatt", "dapn", "mapn", "avg", "default"}
    main_ones |= {"masm-sentence", "mapn-sentence", "masm-last-layer"}
    assert {run.variant for run in runs if run.data == "b"} == main_ones
    assert {"gnn", "masm-heads-16"} < {run.variant for run in runs if run.data == "a"}
    assert len({run.name for run in runs}) == len(runs)
    wide = plan_runs(["a"], ["gnn", "proto"], [(10, 10)])
    assert [(run.ways, run.shots) for run in wide] == [(10, 10), (5, 5)]
