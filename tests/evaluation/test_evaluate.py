import json
import statistics

import pytest
import torch

from masm_ray.episodes.labelled import LabelledTexts
from masm_ray.episodes.shape import Shape
from masm_ray.episodes.task import Encoded, Task
from masm_ray.evaluation.episodic import EpisodicTest
from masm_ray.evaluation.evaluate import evaluate
from masm_ray.evaluation.metrics import Scores
from masm_ray.training.plan import Plan, encoder_for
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


@pytest.mark.parametrize("shots", [1, 2])
def test_a_result_is_called_transductive_only_if_the_queries_change_the_scores(toy, shots):
    texts = [row["text"] for row in toy_rows()]
    vectors = str(toy / "words.vec")
    model = Plan.of("meta-sn", encoder_for("meta-sn", vectors), vectors).build_model(texts, TOPICS)
    records = model.with_words(Encoded.by(model.encoder, texts + TOPICS))
    names, queries = records.take(torch.arange(-16, -13) % len(records)), torch.arange(5, 90, 7)
    examples = (30 * torch.arange(3)[:, None] + torch.arange(shots)).flatten()
    scores = [
        model.method.eval()
        .adapt(Task.of(records.take(examples), examples // 30, names, records.take(unlabelled)))
        .score(records.take(queries))
        for unlabelled in (queries, queries[:2])
    ]
    result = evaluate(toy / "data.jsonl", Shape(3, shots, 2), model=model, episodes=2)
    assert result.transductive == (not torch.equal(*scores)) == (shots > 1)
