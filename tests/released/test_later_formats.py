"""Commits 6adc1ad, d32254a and 2633131 fitted these, from the inputs and a model in 5b7730f/."""

import json
from pathlib import Path

import pytest

from masm_ray import Classifier, Effort, FitConfig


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
