"""What every method must do."""

from dataclasses import replace

import pytest
import torch

from masm_ray import Classifier
from masm_ray.episodes.names import ClassNames
from masm_ray.episodes.sampling import Sampler
from masm_ray.episodes.shape import Shape
from masm_ray.episodes.task import Encoded
from masm_ray.methods import method_class, method_names
from masm_ray.model import Model
from masm_ray.training.checkpoint import best_of
from masm_ray.training.preparation import Preparation
from tests.toy import TOPICS, toy_rows

ROWS = list(toy_rows(seed=1))
SETTINGS = {
    "max_steps": 100,
    "validate_every": 50,
    "learning_rate": 0.02,
    "head_learning_rate": 0.003,
    "episodes_per_step": 2,
    "validation_episodes": 40,
    "ways": 5,
}


@pytest.fixture(scope="module", params=method_names())
def trained(request, toy, wordnet):
    method = request.param
    return Preparation(
        toy / "data.jsonl",
        method=method,
        encoder="cnn" if method == "avg" else None,  # under its own, it has nothing to learn
        vectors=str(toy / "words.vec"),
        settings=SETTINGS | dict(method_class(method).default_settings),
    ).train_here()


def posed(model, which):
    """One toy episode, or a batch of them."""
    records = model.with_words(Encoded.by(model.encoder, [row["text"] for row in ROWS]))
    names = ClassNames(TOPICS, synonyms=False)
    episodes = Sampler([30] * len(TOPICS), Shape(5, 2, 4), 0).draw(range(3))[which]
    encoded = names.encode(model.encoder, torch.ones(names.rows.shape)).take(episodes.classes)
    return episodes.to_task(records, encoded, model.method.transductive)


def scores(model, task, queries):
    return model.method.adapt(task).score(queries)


def test_it_learns_what_its_untrained_self_fails_on_classes_it_never_saw(trained):
    _, curve = trained
    assert best_of(curve).accuracy > max(0.75, curve[0].accuracy + 0.3)


def test_the_order_of_queries_changes_no_score(trained):
    model, _ = trained
    task, queries = posed(model, 0)
    order = torch.randperm(len(queries), generator=torch.Generator().manual_seed(0))
    shuffled = replace(task, unlabelled=queries.take(order)) if model.method.transductive else task
    found = scores(model, shuffled, queries.take(order))
    assert torch.allclose(found, scores(model, task, queries)[order], atol=1e-3)


def test_once_adapted_it_scores_a_query_without_regard_to_the_others(trained):
    model, _ = trained
    task, queries = posed(model, 0)
    assert model.method.transductive or len(task.unlabelled) == 0
    alone = scores(model, task, queries.take(torch.tensor([3])))
    assert torch.allclose(alone[0], scores(model, task, queries)[3], atol=1e-3)


def test_it_knows_a_querys_class_only_from_the_examples_labels(trained):
    model, _ = trained
    task, queries = posed(model, slice(None))
    answers = Sampler([30] * len(TOPICS), Shape(5, 2, 4), 0).draw(range(3)).query_labels
    moved = replace(
        task, targets=task.targets.roll(1, 1), names=Encoded.textless(task.names.vectors.roll(1, 1))
    )
    before, after = (model.method.training_scores(t, queries).argmax(-1) for t in (task, moved))
    assert (before == answers).float().mean() > 0.5
    assert (after == (before + 1) % 5).float().mean() > 0.85


def test_a_batch_of_episodes_gives_what_each_gives_alone(trained):
    model, _ = trained
    score = model.method.training_scores
    alone = torch.stack([score(*posed(model, number)) for number in range(3)])
    assert torch.allclose(score(*posed(model, slice(None))), alone, atol=1e-3)


def test_it_survives_saving_and_loading(trained, tmp_path):
    model, _ = trained
    model.save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model").for_inference()
    assert torch.equal(scores(loaded, *posed(loaded, 1)), scores(model, *posed(model, 1)))


def test_it_fits_a_classifier_from_any_number_of_examples_a_class(trained, tmp_path):
    model, _ = trained
    many = list(toy_rows(each=100, seed=2))
    examples = {
        topic: [row["text"] for row in many if row["label"] == topic][:count]
        for topic, count in zip(TOPICS, (0, 1, 2, 2, 100), strict=False)
    }
    texts, labels = zip(*(row.values() for row in ROWS if row["label"] in examples), strict=True)
    Classifier.fit(examples, texts, model=model).save(tmp_path / "classifier")
    for effort in ("fast", "thorough"):
        found = Classifier.load(tmp_path / "classifier").predict(texts, effort)["label"].to_pylist()
        assert sum(a == b for a, b in zip(found, labels, strict=True)) > 0.6 * len(labels)
