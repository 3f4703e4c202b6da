import json
import statistics

import pytest
import torch

from masm_ray.episodes.labelled import LabelledTexts
from masm_ray.episodes.shape import Shape
from masm_ray.evaluation.episodic import EpisodicTest
from masm_ray.evaluation.evaluate import evaluate
from masm_ray.evaluation.metrics import Scores
from masm_ray.training.plan import Plan
from tests.cli.test_commands import masm
from tests.toy import TOPICS, toy_rows


def test_scores_are_means_over_episodes_with_a_normal_interval():
    targets = torch.tensor([[0, 0, 0, 1], [0, 1, 0, 1]])
    scores = Scores.of(torch.tensor([[0, 0, 1, 1], [0, 0, 0, 0]]), targets, ways=2)
    assert scores.accuracy == pytest.approx((0.625, 1.96 * statistics.stdev([0.75, 0.5]) / 2**0.5))
    assert scores.recall.mean == pytest.approx(((2 / 3 + 1) / 2 + (1 + 0) / 2) / 2)
    assert scores.f1.mean == pytest.approx(((4 / 5 + 2 / 3) / 2 + (2 / 3 + 0) / 2) / 2)


def test_a_synonyms_frequency_comes_from_the_episodes_examples_alone(wordnet):
    data = LabelledTexts({"car": ["an auto", "nothing"], "rent": ["one", "two"]})
    test = EpisodicTest(data, Shape(2, 1, 1), 20, 0, synonyms=True)
    silent = test.names.weights_from([], torch.zeros(0, dtype=torch.long))
    for number in range(20):
        episode = test.episodes[number]
        shown = [test.texts[row] for row in episode.parts()[0]]
        unchanged = torch.equal(test.name_weights[number], silent[episode.classes])
        assert unchanged == ("an auto" not in shown)


def test_each_text_is_encoded_once_and_only_the_splits_classes_are_used(toy, tmp_path):
    (tmp_path / "s.json").write_text(json.dumps({"train": TOPICS[:10], "test": TOPICS[10:]}))
    texts = [row["text"] for row in toy_rows()]
    model = Plan.of("proto", "mean", str(toy / "words.vec")).build_model(texts, TOPICS)
    model.trained_on = TOPICS[:11]
    seen, tokenize = [], model.encoder.tokenize
    model.encoder.tokenize = lambda texts: seen.extend(texts) or tokenize(texts)
    result = evaluate(toy / "data.jsonl", Shape(5, 1, 15), model=model, splits=tmp_path / "s.json")
    assert sorted(seen) == sorted(texts[300:] + TOPICS[10:])
    assert (result.classes, result.classes_seen_in_training) == (6, 1)


def test_without_a_model_the_pretrained_encoder_is_scored_with_class_names(capsys):
    command = ("evaluate", "examples/en/history.csv", "--episodes", 20, "--json")
    assert masm(*command) == masm(*command) == 0
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert first == second
    assert first["class_names"] and not first["transductive"] and first["queries"] == 9
    assert first["accuracy"] - first["accuracy_ci95"] > 0.6
    assert "needs 13 classes" in masm(*command, "--ways", 13)
