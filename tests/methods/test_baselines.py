"""Each baseline's defining computation, against a plain version of it."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from torch.nn.functional import cross_entropy, normalize, one_hot

from masm_ray import Classifier, MasmError
from masm_ray.encoders.recurrent import RecurrentAttention
from masm_ray.encoders.word_vectors import WordVectors
from masm_ray.encoders.words import WordEncoder
from masm_ray.episodes.sampling import Sampler
from masm_ray.episodes.shape import Shape
from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods import method_class
from masm_ray.methods.induction import squash
from masm_ray.methods.parts.ridge_head import ridge
from masm_ray.model import Model
from tests.toy import points, task_of

WIDTH, LABELS = 8, torch.tensor([0, 0, 0, 1, 2, 2])
EXAMPLES, QUERIES = points(6, WIDTH).vectors, points(4, WIDTH, seed=1)
TASK = task_of(EXAMPLES, LABELS, torch.zeros(3, WIDTH))
WORDS = ["the", "rent", "wages", "late"]


def made(name, **options):
    torch.manual_seed(0)
    return method_class(name)(WIDTH, **options).eval()


def scored(method):
    return method.adapt(TASK).score(QUERIES)


def by_class(score):
    rows = [[score(q, EXAMPLES[c == LABELS], c) for c in range(3)] for q in QUERIES.vectors]
    return torch.stack([torch.stack(row) for row in rows])


def word_model(method, network="mean"):
    torch.manual_seed(0)
    encoder = WordEncoder("words", WordVectors(WORDS, np.eye(4, dtype=np.float32)), network)
    return Model(encoder, method)


def word_task(model):
    examples, names = (
        model.with_words(Encoded.by(model.encoder, texts))
        for texts in (["the late rent", "the late wages"], ["rent", "wages"])
    )
    return Task.of(examples, torch.arange(2), names, examples.take(torch.arange(0)))


def test_avg_is_the_nearest_mean_of_mean_word_vectors():
    model = word_model("avg")
    assert not any(weight.requires_grad for weight in model.parameters())
    assert torch.allclose(
        model.encoder.embed(["rent rent late"]), normalize(torch.tensor([[0, 2, 0, 1.0]]))
    )
    nearest = by_class(lambda query, own, _: -(query - own.mean(0)).norm())
    assert torch.equal(scored(made("avg")).argsort(1), nearest.argsort(1))


def test_siamese_scores_a_class_by_its_best_example_under_a_weighted_l1_distance():
    method = made("siamese")
    weights = method.log_weights.data.normal_().exp()
    wanted = by_class(lambda query, own, _: -((query - own).abs() @ weights).min())
    assert torch.allclose(scored(method), wanted, atol=1e-5)


def test_maml_takes_ten_steps_of_sgd_and_differentiates_through_them():
    method = made("maml", hidden=12)
    method.last.data.normal_()
    weights = [method.first, method.last.repeat(1, 3)]
    for _ in range(10):
        loss = cross_entropy(
            (4 * EXAMPLES @ weights[0]).relu() @ weights[1], LABELS, 1 / LABELS.bincount()
        )
        slopes = torch.autograd.grad(loss, weights, create_graph=True)
        weights = [weight - 0.1 * slope for weight, slope in zip(weights, slopes, strict=True)]
    both = (scored(method), (4 * QUERIES.vectors @ weights[0]).relu() @ weights[1])
    assert torch.allclose(*both, atol=1e-4)
    outer = [torch.autograd.grad(cross_entropy(s, LABELS[2:]), method.first)[0] for s in both]
    assert torch.allclose(*outer, atol=1e-4)


def test_induction_routes_weight_away_from_the_odd_example():
    method, (usual, odd) = made("induction"), torch.eye(WIDTH)[:2]
    induced = method.route(torch.stack([usual, usual, odd]))
    votes, logits = torch.tensor([[0.8, 0], [0.8, 0], [0, 0.8]]), torch.zeros(3)
    for _ in range(3):
        wanted = squash(logits.softmax(0) @ votes)
        logits = logits + votes @ wanted
    assert torch.allclose(induced[:2], wanted, atol=1e-6) and induced[0] > 2.2 * induced[1]

    def relation(query, own, _):
        slices = method.route(own) @ method.tensor @ query
        return (slices + method.offsets).relu() @ method.relation

    assert torch.allclose(scored(method), by_class(relation), atol=1e-4)


def test_hatt_gives_each_query_its_own_prototype():
    method = made("hatt")

    def distance(query, own, _):
        attention = (method.project(own) * method.project(query)).tanh().sum(1).softmax(0)
        return (method.feature_weights(own) * (attention @ own - query).square()).sum()

    assert torch.allclose(scored(method), method.sharpness(by_class(distance)), atol=1e-4)


def test_snail_is_a_causal_network_over_the_examples_and_then_one_query():
    method = made("snail", ways=3)
    state = method.adapt(TASK).fitted
    assert torch.equal(state["nodes"][:, WIDTH:], one_hot(LABELS).float())
    wanted = []
    for query in method.unlabelled_nodes(QUERIES, state["centre"], 0):
        steps = torch.cat([state["nodes"], query[None]])
        for block in method.blocks:
            earlier, steps = steps, block(steps, 6)
            for length in range(1, 7):  # no step is changed by those after it
                assert torch.allclose(block(earlier[:length], length), steps[:length], atol=1e-5)
        wanted.append(method.output(steps[-1]))
    assert torch.allclose(scored(method), torch.stack(wanted), atol=1e-4)


def test_gnn_spreads_labels_along_edges_that_favour_like_texts():
    method = made("gnn", ways=3)
    state = method.adapt(TASK).fitted
    edges = method.layers[0].edges(torch.cat([state["nodes"], state["nodes"][3:4]]))
    assert torch.allclose(edges.sum(1), torch.ones(7)) and not edges.diagonal().any()
    assert edges[-1].argmax() == 3
    for labels in (LABELS, 2 - LABELS):
        task = task_of(EXAMPLES, labels, torch.zeros(3, WIDTH))
        assert torch.equal(method.adapt(task).score(task.examples).argmax(1), labels)


@pytest.mark.parametrize("method", ["snail", "gnn"])
def test_a_method_with_an_input_for_each_class_tells_fit_so(method):
    with pytest.raises(MasmError, match="cannot serve any number: it takes up to 5, not 6"):
        Classifier.fit({str(n): ["rent"] for n in range(6)}, model=word_model(method))


@pytest.mark.parametrize("count", [6, 60])
def test_the_ridge_head_is_scikit_learns(count):
    rows, labels = points(count, WIDTH).vectors, torch.arange(count) % 3
    wanted = Ridge(0.3, fit_intercept=False).fit(rows, one_hot(labels)).coef_.T
    np.testing.assert_allclose(ridge(rows, labels, 3, 0.3), wanted, atol=1e-4)


def test_ds_fsl_sees_how_rare_and_how_telling_each_word_is():
    model = word_model("ds-fsl")
    model.encoder.count_words(["the the the rent"])
    task = word_task(model)
    idf, telling = model.method.signatures(
        task.examples, model.method.adapt(task).fitted["probe"]
    ).T
    assert idf[:3].tolist() == pytest.approx([0.001 / 0.751, 1, 0.001 / 0.251])
    assert telling[[0, 1, 3, 4]].abs().max() < 1e-4 and telling[[2, 5]].min() > 0.5


def test_recurrent_attention_reads_each_text_as_an_lstm_does_alone():
    encoder, attention = word_model("avg").encoder, RecurrentAttention(4, 3)
    words = encoder.batch(encoder.tokenize(["rent", "the late rent", "late wages"]), "cpu")
    inputs = words.vectors[words.rows]
    states, weights = attention(words, inputs)
    alone = [attention.lstm(text)[0] for text in inputs.split([1, 3, 2])]
    assert torch.allclose(states, torch.cat(alone), atol=1e-6)
    wanted = torch.cat([attention.merit(text).softmax(0) for text in alone])
    assert torch.allclose(weights, wanted, atol=1e-6)


def test_mlada_trains_the_discriminator_and_the_encoder_in_opposite_directions():
    method = made("mlada")
    inside, outside = (points(20, WIDTH, seed=n).vectors.requires_grad_() for n in (1, 2))
    before = method.outsider_loss(inside, outside)
    before.backward()
    assert method.outsider_loss(inside - inside.grad, outside - outside.grad) > before
    torch.optim.SGD(method.discriminator.parameters(), 0.05).step()
    assert method.outsider_loss(inside, outside) < before


def test_outsiders_are_of_other_classes_whoever_draws_them():
    sampler = Sampler([10] * 6, Shape(3, 1, 2), 0)
    classes = sampler.draw(range(4)).classes
    rows = torch.tensor(sampler.outsiders(range(4), classes)).view(4, 6)
    assert not (rows[:, :, None] // 10 == classes[:, None]).any()
    assert sampler.outsiders([2], classes[2:3]) == rows[2].tolist()


def test_lea_picks_the_aspects_that_part_this_tasks_classes():
    model = word_model("lea")
    first, _, aspects = model.method.dictionary
    for weight in (first.weight, first.bias, aspects.weight, model.method.keys):
        weight.data.zero_()
    first.weight.data[0, 1:3], aspects.weight.data[7, 0] = 1, 9  # aspect 7 reads rent and wages
    task = word_task(model)
    mix = model.method.adapt(task).fitted["mix"].flatten()
    assert mix.count_nonzero() == 4 and mix.argmax() == 7 and mix.sum().item() == pytest.approx(1)
    assert torch.allclose(model.method.readings(task.examples)[:, 7], torch.eye(4)[1:3], atol=1e-3)
    with pytest.raises(MasmError, match="its encoder must be mean"):
        word_model("lea", "cnn")
