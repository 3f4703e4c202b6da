"""Commits 6adc1ad, d32254a and 2633131 fitted these, from the inputs and a model in 5b7730f/."""

import json
import shutil
from pathlib import Path

import pyarrow.dataset
import pytest

from masm_ray import Classifier, Effort, FitConfig, read_results
from masm_ray.bulk import BulkJob
from tests.cli.test_commands import masm


@pytest.fixture(params=["format-2", "format-3", "format-4"])
def stored(request):
    return Path(__file__).parent / request.param


@pytest.mark.parametrize("effort", Effort)
def test_it_gives_its_recorded_answers(stored, effort):
    recorded = json.loads((stored / "expected.json").read_bytes())
    classifier = Classifier.load(stored / "classifier")
    assert classifier.version == recorded["version"]
    answers = classifier.predict(recorded["texts"], effort).to_pylist()
    for answer, wanted in zip(answers, recorded["answers"][effort], strict=True):
        assert answer == pytest.approx(wanted, abs=1e-3)


def test_a_refit_gets_todays_defaults(stored):
    assert Classifier.load(stored / "classifier").config == FitConfig()


@pytest.fixture(params=["results-format-2", "results-format-3"])
def out(request, tmp_path):
    """Commits 7b7d6c8 and 1d1d17e classified the inbox's two tables into them, on two nights."""
    return shutil.copytree(Path(__file__).parent / request.param, tmp_path / "out")


def test_earlier_results_take_a_decision(out, tmp_path):
    before = read_results(out, ["id", "label"]).to_pylist()
    (tmp_path / "sheet.csv").write_text("id,decision\nC-001,topicd\n")
    assert masm("decide", out, tmp_path / "sheet.csv", "--by", "clerk-1") == 0
    plain = pyarrow.dataset.dataset(out).to_table().to_pylist()
    after = [row | {"label": "topicd"} if row["id"] == "C-001" else row for row in before]
    assert after != before
    assert {row["id"]: row["label"] for row in plain} == {row["id"]: row["label"] for row in after}
    assert [row["decided_by"] for row in plain].count("clerk-1") == 1


def test_earlier_results_have_or_gain_an_index_that_finds_their_rows(out, tmp_path):
    here = Path(__file__).parent
    before = read_results(out)
    assert len(before) == 48
    cases = (here / "5b7730f/office/inbox/cases.csv").read_text()
    (tmp_path / "more.csv").write_text(f"{cases}C-041,topica0\nC-001,topicb0\n")

    job = BulkJob(tmp_path / "more.csv", out, effort="fast")
    summary = job.run(Classifier.load(here / "format-4/classifier"))

    after = read_results(out)
    assert (summary.some_repeated_ids, summary.gone_by_file.total()) == (["C-001"], 8)
    assert after[:8] == before[:8]
    assert after["id"][8:].to_pylist() == [*before["id"][8:].to_pylist(), "C-041", "C-001"]
