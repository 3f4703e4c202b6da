import csv
import json
import shutil

import pytest

from masm_ray.cli import main
from masm_ray.episodes import labelled
from masm_ray.episodes.shape import Shape
from masm_ray.evaluation.evaluate import evaluate
from masm_ray.experiments.grid import Run, plan_runs
from masm_ray.experiments.tables import accuracies
from masm_ray.experiments.trial import Conditions, DataSet, run_trial
from masm_ray.storage import Location
from masm_ray.training.preparation import Preparation
from tests.toy import TOPICS


def test_a_grid_runs_on_ray_resumes_and_scores_as_masm_evaluate_does(toy, tmp_path, capsys):
    data, out, vectors = tmp_path / "data", tmp_path / "out", str(toy / "words.vec")
    data.mkdir()
    shutil.copy(toy / "data.jsonl", data / "toy.jsonl")
    splits = data / "toy.splits.json"
    splits.write_text(json.dumps({"train": TOPICS[:8], "val": TOPICS[8:11], "test": TOPICS[11:]}))

    def experiment(*options, steps=20, status=0):
        command = ["experiment", str(data), f"--out={out}", f"--vectors={vectors}", "--episodes=30"]
        with pytest.raises(SystemExit) as end:
            main([*command, f"--set=max_steps={steps}", "--method=proto", "--method=avg", *options])
        assert end.value.code == status
        return capsys.readouterr().err

    assert "3 of 3 runs are still to do" in experiment()
    first = (out / "results.csv").read_text()
    (out / "runs/toy/proto-5-way-1-shot-seed-0.json").unlink()
    assert "1 of 3 runs are still to do" in experiment("--no-ray")
    assert (out / "results.csv").read_text() == first
    assert "made with other settings" in experiment(steps=21, status=1)

    rows = {(r["method"], r["ways"], r["shots"]): r for r in csv.DictReader(first.splitlines())}
    assert {ways for _, ways, _ in rows} == {"5"}  # there are too few test classes for 10
    model, _ = Preparation(data / "toy.jsonl", method="avg", vectors=vectors).train_here()
    wanted = evaluate(data / "toy.jsonl", Shape(5, 5, 15), model=model, splits=splits, episodes=30)
    assert float(rows["avg", "5", "5"]["accuracy"]) == round(wanted.scores.accuracy.mean, 4)
    assert f"| `avg` | {wanted.scores.accuracy} |" in (out / "tables.md").read_text()
    assert {file.name for file in out.glob("*.png")} == {"toy-curves.png", "toy-tsne.png"}


@pytest.mark.parametrize(("seed", "samples"), [(0, [0]), (1, [0, 1])])
def test_a_run_reads_its_data_again_only_for_another_seeds_sample(
    toy, tmp_path, monkeypatch, seed, samples
):
    splits, seeds, read = tmp_path / "splits.json", [], labelled.sample_history
    splits.write_text(json.dumps({"train": TOPICS[:11], "test": TOPICS[11:]}))

    def sample_history(data, columns, seed, report):
        seeds.append(seed)
        return read(data, columns, seed, report)

    monkeypatch.setattr(labelled, "sample_history", sample_history)
    data = DataSet(*map(Location.of, (toy / "data.jsonl", splits, toy / "words.vec")))
    conditions = Conditions(None, 2, {"max_steps": 0, "validation_episodes": 2})
    run_trial(Run("toy", "proto", 5, 1, seed, ((5, 1),)), data, conditions)
    assert seeds == samples


def test_sets_not_studied_in_depth_get_the_papers_methods_and_their_baselines():
    runs = plan_runs(["a", "b"], seeds=2, in_depth=["a"])
    main_ones = {"masm", "meta-sn", "proto", "hatt", "dapn", "mapn", "avg", "default"}
    assert {run.variant for run in runs if run.data == "b"} == main_ones
    assert {"gnn", "masm-heads-16"} < {run.variant for run in runs if run.data == "a"}
    assert len({run.name for run in runs}) == len(runs)
    wide = plan_runs(["a"], ["gnn", "proto"], [(10, 10)])
    assert [(run.ways, run.shots) for run in wide] == [(10, 10), (5, 5)]


def test_an_interval_widens_with_the_disagreement_between_seeds():
    def cell(*means):
        scores = [[{"ways": 5, "shots": 1, "mean": mean, "margin": 0.01}] for mean in means]
        runs = {Run("a", "proto", 5, 1, n, ((5, 1),)): {"scores": s} for n, s in enumerate(scores)}
        return accuracies(runs)[(5, 1), "proto", "a"]

    assert cell(0.5) == cell(0.5, 0.5) == pytest.approx((0.5, 0.01))
    assert cell(0.4, 0.5, 0.6) == pytest.approx((0.5, 0.2486), abs=1e-4)
