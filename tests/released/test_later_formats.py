"""format-2/ was fitted by commit 6adc1ad, from the inputs and the `words` model of 5b7730f/."""

import json
from pathlib import Path

import pytest

from masm_ray import Classifier, Effort, FitConfig

STORED = Path(__file__).parent / "format-2"


@pytest.mark.parametrize("effort", Effort)
def test_it_gives_its_recorded_answers(effort):
    recorded = json.loads((STORED / "expected.json").read_bytes())
    classifier = Classifier.load(STORED / "classifier")
    assert classifier.version == recorded["version"]
    answers = classifier.predict(recorded["texts"], effort).to_pylist()
    for answer, wanted in zip(answers, recorded["answers"][effort], strict=True):
        assert answer == pytest.approx(wanted, abs=1e-3)


def test_a_refit_gets_todays_defaults():
    assert Classifier.load(STORED / "classifier").config == FitConfig()
