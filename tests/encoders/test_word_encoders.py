import math

import fasttext
import numpy as np
import pytest
import torch
from torch.nn.functional import conv1d, pad

from masm_ray import MasmError
from masm_ray.encoders.word_batch import WordBatch
from masm_ray.encoders.word_networks import (
    NETWORKS,
    Convolution,
    MultiHeadAttention,
    position_codes,
)
from masm_ray.encoders.word_vectors import word_vectors
from masm_ray.encoders.words import WordEncoder
from tests.toy import toy_rows

TEXTS = [row["text"] for row in toy_rows()]


def batch_of(texts, table):
    return WordBatch(
        [np.array(text, np.int32) for text in texts],
        torch.as_tensor(table),
        torch.zeros(len(table)),
        "cpu",
    )


def test_position_codes_are_sinusoids_to_base_ten_thousand():
    expected = [math.sin(3), math.cos(3), math.sin(3 / 100), math.cos(3 / 100)]
    assert position_codes(5, 4)[3].tolist() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("scale", [0, 1])
def test_each_head_gives_the_softmax_weighted_sum_of_words_plus_position_codes(scale):
    attention = MultiHeadAttention(2, 4, heads=2, position_scale=scale)
    attention.probes.data = torch.tensor([[math.log(3), 0], [0, 0]])
    attention.join.weight.data = torch.eye(4)
    first = np.array([1, 0]) + scale * np.array([0, 1])
    second = np.array([0, 2]) + scale * np.array([math.sin(1), math.cos(1)])
    odds = 3.0 ** first[0], 3.0 ** second[0]
    expected = [*(odds[0] * first + odds[1] * second) / sum(odds), *(first + second) / 2]
    table = [[0.0, 0], [0, 0], [1, 0], [0, 2]]
    found = attention(batch_of([[3], [2, 3], [2]], table))[1]
    assert found.tolist() == pytest.approx(expected, abs=1e-6)


def test_the_packed_convolution_equals_conv1d_on_each_text_alone():
    torch.manual_seed(0)
    table, layer = pad(torch.randn(8, 5), (0, 0, 2, 0)), Convolution(5, filters=7, window=3)
    layer.bias.data.normal_()
    texts = [[2], [3, 4, 9, 1, 5], [6, 6]]
    for text, found in zip(texts, layer(batch_of(texts, table)), strict=True):
        plain = conv1d(pad(table[text].T, (0, 2)), layer.taps.permute(2, 1, 0), layer.bias)
        assert torch.allclose(found, plain.relu().amax(1), atol=1e-5)


@pytest.mark.parametrize("network", NETWORKS)
def test_a_text_has_one_vector_in_any_batch_and_after_saving(toy, network):
    encoder = WordEncoder("toy", word_vectors(str(toy / "words.vec"), TEXTS, [], 5, 0), network)
    texts = [*TEXTS[:20], "", "no known word", " ".join(TEXTS)]
    together = encoder.embed(texts)
    assert torch.allclose(together, torch.cat([encoder.embed([t]) for t in texts]), atol=1e-5)
    assert torch.equal(together, WordEncoder.from_bundle("toy", encoder.to_bundle()).embed(texts))


def test_trained_vectors_cover_words_seen_five_times_and_are_the_same_every_time():
    texts = [*TEXTS, *["我的工资"] * 5, *["scarce named"] * 4]
    first, again = (word_vectors(None, texts, ["named"], 5, seed=1) for _ in range(2))
    assert {"topica0", "工资", "named"} <= set(first.words) and "scarce" not in first.words
    assert np.array_equal(first.table, again.table)
    vector = dict(zip(*first, strict=True))
    assert vector["topica0"] @ vector["topica1"] > vector["topica0"] @ vector["topicb1"] + 0.2


def test_a_bin_file_gives_vectors_even_for_words_it_never_saw(tmp_path):
    (tmp_path / "corpus.txt").write_text("\n".join(TEXTS))
    options = {"dim": 8, "bucket": 500, "epoch": 1, "thread": 12, "verbose": 0}
    model = fasttext.train_unsupervised(str(tmp_path / "corpus.txt"), **options)
    model.save_model(str(tmp_path / "model.bin"))
    words, table = word_vectors(str(tmp_path / "model.bin"), TEXTS, ["topicnew"], 5, 0)
    ours = table[words.index("topicnew")] - table[words.index("filler1")]
    theirs = model["topicnew"] - model["filler1"]
    assert ours / np.linalg.norm(ours) == pytest.approx(theirs / np.linalg.norm(theirs), abs=1e-3)


@pytest.mark.parametrize("header", ["", "\ufeff3 2\r\n"])
def test_a_vec_file_may_lack_its_header_and_prefers_the_lower_case_word(tmp_path, header):
    (tmp_path / "a.vec").write_text(header + "Rent 9 9 \r\nrent 1 0\r\nPay -1 0\r\n", "utf-8")
    words, table = word_vectors(str(tmp_path / "a.vec"), ["pay rent"], [], 5, 0)
    assert (words, table.tolist()) == (["rent", "pay"], [[1, 0], [-1, 0]])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.vec", "rent 1 2\npay 1 2 3\n", "equally many numbers"),
        ("a.vec", "", "not a .vec file"),
        ("a.vec", "loyer 1 2\n", "none of the words"),
        ("a.vec", "rent 1 nan\n", "not numbers"),
        ("a.bin", "rent 1 2\n", "not a fastText model"),
        ("absent.vec", None, "does not exist"),
    ],
)
def test_unusable_vectors_are_explained(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(MasmError, match=cause):
        word_vectors(str(tmp_path / name), ["pay rent"], [], 1, 0)
