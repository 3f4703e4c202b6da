import json
from pathlib import Path

import pytest
import torch

from masm_ray import Classifier, Effort
from masm_ray.encoders.base import Encoder
from masm_ray.model import Model
from tests.released.conftest import expected
from tests.toy import TOPICS

pytestmark = [
    pytest.mark.usefixtures("released", "wordnet"),
    pytest.mark.parametrize("kind", ["words", "bert", "masm", "meta-sn"]),
]

# By the CPU, BERT multiplies in float32, bfloat16 or int8.
TEACHER_TOLERANCE = {"words": 1e-3, "masm": 1e-3, "meta-sn": 1e-3, "bert": 0.01}
PLAIN_TEXTS = [f"{topic}0 {topic}1 {topic}2" for topic in TOPICS[:4]]


@pytest.mark.parametrize("effort", Effort)
def test_a_classifier_gives_its_recorded_answers(kind, effort):
    recorded, classifier = expected(f"classifier-{kind}"), Classifier.load(f"classifiers/{kind}")
    assert classifier.version == recorded["version"]
    answers = classifier.predict(recorded["texts"], effort).to_pylist()
    for answer, wanted in zip(answers, recorded["answers"][effort], strict=True):
        tolerance = TEACHER_TOLERANCE[kind] if wanted["answered_by"] == "teacher" else 1e-4
        assert {name: answer[name] for name in wanted} == pytest.approx(wanted, abs=tolerance)


def test_saved_again_it_is_the_same_classifier_in_the_same_format(kind):
    texts, classifier = (
        expected(f"classifier-{kind}")["texts"],
        Classifier.load(f"classifiers/{kind}"),
    )
    answers = classifier.predict(texts, "thorough", top_k=2, reasons=True)
    classifier.save("copy")
    assert json.loads(Path("copy/classifier.json").read_text())["format_version"] == 1
    copy = Classifier.load("copy")
    assert copy.version == classifier.version
    assert copy.predict(texts, "thorough", top_k=2, reasons=True) == answers


def test_a_refit_reuses_a_classifiers_examples_and_vectors(kind, monkeypatch):
    # A CPU with bfloat16 rounds the weights, and they then count as another model's.
    monkeypatch.setattr("masm_ray.encoders.bert.fast_precision", lambda device: torch.float32)
    earlier, encoded, embed = Classifier.load(f"classifiers/{kind}"), set(), Encoder.embed
    monkeypatch.setattr(
        Encoder, "embed", lambda self, texts: encoded.update(texts) or embed(self, texts)
    )
    new = ("topica0 topica1 topica2 filler1", "topica")
    refitted = Classifier.fit(
        [*earlier.examples.rows, new], "inputs/corpus.csv", model=f"models/{kind}", reuse=earlier
    )
    assert {text for text in encoded if "filler" in text} == {new[0]}

    refitted.save(f"classifiers/{kind}")
    answers = Classifier.load(f"classifiers/{kind}").predict(PLAIN_TEXTS, "thorough")
    assert answers["label"].to_pylist() == TOPICS[:4]


def test_a_model_gives_its_recorded_vectors_and_fits_a_classifier(kind):
    recorded, model = expected(f"model-{kind}"), Model.load(f"models/{kind}")
    vectors = model.encoder.embed(recorded["texts"])
    torch.testing.assert_close(vectors, torch.tensor(recorded["vectors"]), atol=1e-4, rtol=0)
    classifier = Classifier.fit("inputs/examples.csv", model=f"models/{kind}")
    assert classifier.predict(PLAIN_TEXTS)["label"].to_pylist() == TOPICS[:4]
