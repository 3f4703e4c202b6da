"""The report that ends `masm train`, without Ray."""

import json
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from masm_ray import Classifier, MasmError
from masm_ray.cli.train import show_gain
from masm_ray.encoders import hub
from masm_ray.episodes.labelled import LabelledTexts
from masm_ray.evaluation.metrics import Estimate
from masm_ray.model import Model
from masm_ray.training.classifier_test import ClassifierTest, mean_of
from masm_ray.training.gain import Baseline, Gain
from masm_ray.training.job import TrainingJob
from tests.toy import TOPICS, toy_model, toy_pairs


def toy_texts(classes=4):
    """A class has several topics, so that one example cannot teach all of it."""
    by_class = {name: [] for name in TOPICS[:classes]}
    for text, topic in toy_pairs(9, len(TOPICS)):
        by_class[TOPICS[TOPICS.index(topic) % classes]].append(text)
    return LabelledTexts(by_class)


def saved_job(toy, out, method, splits=None, report=lambda line: None, **settings):
    options = {"method": method, "vectors": str(toy / "words.vec"), "splits": splits}
    settings |= {"validation_episodes": 10}
    job = TrainingJob(toy / "data.jsonl", out, settings=settings, report=report, **options)
    job.train_here()[0].save(out)
    return job


@pytest.fixture
def offline(monkeypatch):
    """The hub's client refuses this name without asking any host."""
    monkeypatch.setattr(hub, "ENGLISH_ENCODER", "not a/valid/name")


def test_the_answers_are_those_of_a_real_classifier_and_each_text_is_encoded_once(monkeypatch):
    test, model, read = ClassifierTest(toy_texts(classes=8)), toy_model(), []
    embed = model.encoder.embed
    monkeypatch.setattr(model.encoder, "embed", lambda texts: read.extend(texts) or embed(texts))
    answers = test.answers(test.reader(model), 1)
    assert sorted(text for text in read if text not in TOPICS) == sorted(test.sample.texts)
    assert (np.isfinite(answers).sum(0) == 3).all()

    known, held_out = test._draws[4]
    examples = test._examples(test._first(known, 1))
    assert len(examples.rows) == 8 and not set(known) & set(held_out)
    real = Classifier.fit(examples, test._texts(known), model=model)
    labels = real.predict(test._texts(held_out), "thorough")["label"].to_pylist()
    right = [
        test.sample.texts[row] in test.sample.by_class[label]
        for row, label in zip(held_out, labels, strict=True)
    ]
    assert 0 < np.mean(right) < 1
    assert answers[4, held_out].tolist() == right


@pytest.mark.parametrize("seed", range(20))
def test_any_history_gives_a_bounded_sample_and_every_class_an_example(seed):
    rng = Random(seed)
    sizes = [2, 2, *rng.choices([1, 2, 3, 30, 400], k=rng.choice([0, 5, 60]))]
    length = rng.choice([1, 40, 400])
    data = {
        f"c{c}": [f"{c} {n} " + "字" * length for n in range(size)] for c, size in enumerate(sizes)
    }
    test = ClassifierTest(LabelledTexts(data), seed, most_texts=300, most_bytes=20_000)
    assert len(test.sample.texts) <= 300
    assert sum(len(text.encode()) for text in test.sample.texts) <= 20_000
    assert len(test.sample.classes) == min(15, sum(size > 1 for size in sizes))
    for known, held_out in test._draws:
        examples = test._examples(test._first(known, 5))
        assert len(held_out) and min(examples.targets().sum(0)) >= 1
        assert max(examples.targets().sum(0)) <= 5


def test_one_class_is_refused():
    with pytest.raises(MasmError, match="needs 2 classes"):
        ClassifierTest(LabelledTexts({"rent": ["a", "b"], "wages": ["c"]}))


@pytest.mark.parametrize(("by_text", "by_draw"), [(1, 0), (0, 1), (1, 0.1)])
def test_the_interval_covers_the_truth_whether_texts_or_examples_make_the_noise(by_text, by_draw):
    rng, held_out = np.random.default_rng(0), np.arange(9)[:, None] % 3 == np.arange(90) % 3
    noise = by_text * rng.normal(size=(200, 1, 90)) + by_draw * rng.normal(size=(200, 9, 1))
    estimates = [mean_of(np.where(held_out, each, np.nan)) for each in noise]
    assert np.mean([abs(mean) < margin for mean, margin in estimates]) >= 0.93
    assert np.mean([abs(mean) < margin / 2 for mean, margin in estimates]) < 0.9


def test_a_model_gains_nothing_over_itself_and_the_last_word_follows_the_interval():
    baseline = Baseline(toy_model(), "without --model")
    gain = Gain.measure(ClassifierTest(toy_texts()), toy_model(), baseline, shots=1)
    assert (gain.difference, gain.verdict) == ((0, 0), "unclear")
    assert (gain.shots, gain.history_shots) == (1, 24) and gain.on_history > gain.untrained
    for mean, words in (0.03, "Use the model"), (0.01, "No measurable"), (-0.03, "The model is w"):
        assert replace(gain, difference=Estimate(mean, 0.02)).conclusion().startswith(words)


def test_offline_the_report_is_on_validation_classes_against_mean_word_vectors(
    toy, tmp_path, offline, capsys
):
    splits, said = tmp_path / "splits.json", []
    splits.write_text(json.dumps({"train": TOPICS[:6], "val": TOPICS[6:9], "test": TOPICS[9:]}))
    show_gain(saved_job(toy, tmp_path / "m", "avg", splits, said.append, max_steps=0), gpu=False)
    assert "cannot be downloaded" in said[-1]
    shown = capsys.readouterr().out
    assert "3 classes that training never saw" in shown and "masm fit HISTORY" in shown
    # The nearest mean is misled by the fillers, which the default method sees through.
    assert shown.splitlines()[-1].startswith("The model is worse")
    assert "--encoder mean --max-steps 0" in shown


def test_a_model_that_cannot_be_tested_still_ends_well(toy, tmp_path, offline, capsys):
    show_gain(saved_job(toy, tmp_path / "m", "gnn", max_steps=0, ways=3), gpu=False)
    assert "could not be measured: This model's method" in capsys.readouterr().out


def test_a_transformer_is_compared_with_the_one_that_it_started_from():
    folder = str(hub.fetch_encoder(hub.ENGLISH_ENCODER))
    model = Model.pretrained(folder)
    for trained, encoder, how in (
        (model, folder, f"with --encoder {folder} and no --model"),
        (toy_model(), "mean", "without --model"),
    ):
        baseline = Baseline.for_model(trained, encoder, toy_texts(), print)
        assert (baseline.how, baseline.model.encoder.kind) == (how, "bert")


@pytest.mark.parametrize(
    ("trained_on", "each", "notices"), [(TOPICS[2:], 3, 1), (TOPICS[3:], 3, 0), (TOPICS, 30, 0)]
)
def test_a_fit_on_a_few_examples_of_a_models_own_classes_points_to_the_history(
    trained_on, each, notices
):
    model, said = toy_model(), []
    model.trained_on = [name.upper() for name in trained_on]
    Classifier.fit(toy_pairs(each), model=model, report=said.append)
    assert sum("masm fit HISTORY" in line for line in said) == notices
