"""MASM's network and inner loop, against plain versions of them."""

import math
from random import Random

import numpy as np
import pytest
import torch
from torch.nn.functional import conv1d, normalize

from masm_ray import Classifier
from masm_ray.encoders.word_vectors import WordVectors
from masm_ray.encoders.words import WordEncoder
from masm_ray.episodes.task import Encoded, Task, Words
from masm_ray.methods.masm import Masm, contrastive_loss
from masm_ray.methods.masm_last_layer import MasmLastLayer
from masm_ray.methods.parts.query_weights import example_weights
from masm_ray.methods.parts.text_cnn import WIDTHS, Sequences
from masm_ray.model import Model
from masm_ray.training.plan import Plan
from tests.toy import TOPICS, points, task_of, toy_vectors


def encoder_of(table, network="mean"):
    words = [f"w{number}" for number in range(len(table))]
    return WordEncoder("words", WordVectors(words, np.asarray(table, np.float32)), network)


def plain_maxima(words, filters):
    """One text's features by `conv1d`, from (words, inputs) and (inputs, taps x filters)."""
    maxima = []
    for taps in filters.unflatten(1, (sum(WIDTHS), -1)).split(WIDTHS, 1):
        padded = torch.cat([words, words[-1:].expand(max(0, taps.shape[1] - len(words)), -1)])
        maxima.append(conv1d(padded.T, taps.permute(2, 0, 1)).amax(1))
    return torch.cat(maxima)


@pytest.mark.parametrize("seed", range(5))
def test_each_episodes_filters_give_conv1ds_maxima_and_gradients(seed):
    rng, encoder = Random(seed), encoder_of(points(30, 6, seed=seed).vectors)
    texts = [np.array(rng.sample(range(2, 32), rng.randint(1, 9))) for _ in range(12)]
    records = Encoded.textless(torch.zeros(3, 4, 6), Words.of(texts, encoder))
    filters = points(3, 6, 2 * sum(WIDTHS), seed=seed).vectors.requires_grad_()
    found = Sequences.of_words(records).maxima(filters)
    table = encoder.table.float()
    plain = torch.stack([plain_maxima(table[t], filters[n // 4]) for n, t in enumerate(texts)])
    assert torch.allclose(found.flatten(0, 1), plain, atol=1e-5)
    slopes = (torch.autograd.grad(each.square().sum(), filters)[0] for each in (found, plain))
    assert torch.allclose(*slopes, atol=1e-4)


def test_the_contrastive_loss_pulls_within_a_class_and_pushes_up_to_the_margin():
    apart, weights = torch.tensor([[0.5, 1, 3, 3, 1.5]]), torch.tensor([[2.0]])
    loss = contrastive_loss(apart, torch.eye(5)[:1], weights, margin=2)
    assert float(loss) == pytest.approx(2 * (0.5**2 + 1**2 + 0.5**2))
    doubled = torch.cat([apart, apart[:, 1:]], 1)
    assert contrastive_loss(doubled, torch.eye(9)[:1], weights, margin=2) == loss


def test_an_example_weighs_the_softmax_of_minus_its_mean_distance_to_the_queries():
    task = task_of([[0], [4], [9]], [0, 0, 1], [[0], [0]], unlabelled=[[-1], [3]])
    near = math.exp(-2) / (math.exp(-2) + math.exp(-3))
    assert example_weights(task, True)[:, 0].tolist() == pytest.approx([near, 1 - near, 1])
    assert example_weights(task, False)[:, 0].tolist() == [0.5, 0.5, 1]


def test_an_inner_step_is_sgd_on_all_weights_of_the_siamese_network():
    torch.manual_seed(0)
    method = Masm(12, 4, filters=2, outputs=5, inner_steps=1, inner_rate=0.3)
    examples, names = points(3, 12, seed=1).vectors, points(2, 12, seed=2).vectors
    texts = torch.cat([examples, names])
    features = torch.stack([plain_maxima(text.view(4, 3), method.filters) for text in texts])
    features = normalize(features - features.mean(1, keepdim=True))
    placed = normalize((features - features.mean(0)) @ method.layer)
    prototypes = [placed[[0, 1, 3]].mean(0), placed[[2, 4]].mean(0)]
    loss = 0
    for point, label, weight in zip(placed, (0, 0, 1, 0, 1), (0.5, 0.5, 1, 1, 1), strict=True):
        own, other = (point.dist(prototypes[at]) for at in (label, 1 - label))
        loss += weight / 10 * (own**2 + 4 * (2 - other).relu() ** 2)
    slopes = torch.autograd.grad(loss, [method.filters, method.layer])
    fitted = method.adapt(task_of(examples, [0, 0, 1], names)).fitted
    for name, slope in zip(("filters", "layer"), slopes, strict=True):
        assert slope.norm() > 0.01
        assert torch.allclose(fitted[name][0], getattr(method, name) - 0.3 * slope, atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3, 5, 12, 60])
def test_the_inner_loop_never_merges_two_classes(classes):
    torch.manual_seed(0)
    names = points(10, classes, 64)
    task = task_of(names.vectors[:, :0], torch.arange(0), names.vectors)
    own, other = Masm(64, 4).adapt(task).score(names).topk(2).values.unbind(-1)
    assert (own - other).min() > 5  # half the radius of the sphere, at the starting temperature


def test_meta_sn_reads_long_texts_only_once_its_inner_loop_has_adapted_the_filters():
    """A tenth of a text's words are of its class, and the maxima of random filters miss them."""
    rng, table = np.random.default_rng(0), points(1000, 100).vectors
    table[:100] = normalize(table[:100] + points(5, 100, seed=1).vectors.repeat_interleave(20, 0))
    encoder, labels = encoder_of(table), torch.arange(5).repeat_interleave(45)
    words = rng.integers(20, size=(225, 8)) + 20 * labels[:, None].numpy()
    words = rng.permuted(np.hstack([words, rng.integers(100, 1000, size=(225, 72))]), axis=1)
    texts = [" ".join(f"w{word}" for word in text) for text in words]
    is_example = torch.arange(225) % 45 < 5

    def accuracy(inner_loop):
        torch.manual_seed(0)
        model = Model(encoder, "meta-sn", inner_loop=inner_loop)
        records = model.with_words(Encoded.by(encoder, texts))
        examples, queries = (records.take(is_example.eq(is_).nonzero()[:, 0]) for is_ in (1, 0))
        task = Task.of(examples, labels[is_example], points(5, 100, seed=2), queries)
        return model.method.adapt(task).score(queries).argmax(1).eq(labels[~is_example]).float()

    assert accuracy(True).mean() > accuracy(False).mean() + 0.25


def test_meta_sn_is_masm_without_attention_position_codes_and_synonyms():
    off = ["attention", "position_codes", "synonym_prototypes", "synonym_replacement"]
    plain = Plan.of("masm", "heads", settings=dict.fromkeys(off, False)).fingerprint()
    meta_sn = Plan.of("meta-sn", "heads").fingerprint()
    assert {name for name in plain if plain[name] != meta_sn[name]} == {
        "method",
        "head_learning_rate",
    }


@pytest.mark.parametrize("network", ["heads", "mean", "cnn"])
def test_masm_fits_on_any_encoder_from_class_names_alone(network):
    torch.manual_seed(0)
    vectors = toy_vectors()
    table = WordVectors(list(vectors), np.array(list(vectors.values()), np.float32))
    model = Model(WordEncoder("toy", table, network), "masm", synonym_prototypes=False)
    classifier = Classifier.fit({topic: [] for topic in TOPICS[:3]}, model=model)
    texts = [f"{topic}1" for topic in TOPICS[:3]]
    assert classifier.predict(texts, "thorough")["label"].to_pylist() == TOPICS[:3]


def test_masm_last_layer_steps_only_its_added_layer():
    examples, names = points(3, 3, seed=1).vectors, points(2, 3, seed=2).vectors
    rows = [*zip(examples.double().numpy(), (0, 0, 1), (0.5, 0.5, 1), strict=True)]
    rows += [(name, label, 1) for label, name in enumerate(names.double().numpy())]

    def loss(layer):
        pairs = [
            (weight, label == other, np.linalg.norm((vector - name) @ layer))
            for vector, label, weight in rows
            for name, other, _ in rows[3:]
        ]
        mean = np.mean([d for _, _, d in pairs])
        return sum(w * (d / mean if y else max(0, 2 - d / mean)) for w, y, d in pairs)

    nudges = 1e-5 * np.eye(9).reshape(9, 3, 3)
    slope = np.array([(loss(np.eye(3) + n) - loss(np.eye(3) - n)) / 2e-5 for n in nudges])
    task = task_of(examples, [0, 0, 1], names)
    layer = (
        MasmLastLayer(3, inner_steps=1, inner_rate=0.1).adapt(task).fitted["layer"].detach().numpy()
    )
    assert layer == pytest.approx(np.eye(3) - 0.1 / 2 * slope.reshape(3, 3), abs=1e-3)
    assert torch.equal(MasmLastLayer(3, inner_loop=False).adapt(task).fitted["layer"], torch.eye(3))
