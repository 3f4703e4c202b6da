"""Prompts, shortened vectors and extreme weights, on the fast path and through the library."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from torch.nn.functional import normalize

from masm_ray import MasmError
from masm_ray.encoders.bert import BertEncoder
from masm_ray.encoders.hub import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, fetch_encoder
from masm_ray.encoders.library import LibraryEncoder
from masm_ray.encoders.loading import pretrained_encoder
from masm_ray.encoders.prompts import prompt_for
from masm_ray.model import Model
from masm_ray.storage.bundle import save_bundle
from tests.released.write_fixtures import write_tiny_bert

PROMPT = "topica topicb "
PROMPTED = {"prompts": {"kind": PROMPT}, "default_prompt_name": "kind"}
# With the prompt and the two special tokens, the last one fills the window of 64.
TEXTS = ["topicc0 filler1", "topicd1 topicd2 filler2 topica0", "", "topicc1 topicd0 " * 30]
WIDENING = "encoder.layer.0.intermediate.dense.weight"

on_both_paths = pytest.mark.parametrize(
    "opened", [BertEncoder.from_folder, LibraryEncoder], ids=["fast", "library"]
)


@pytest.fixture
def saved(tmp_path):
    """Saves a small BERT as the installed library does."""
    write_tiny_bert(tmp_path / "source")

    def save(include_prompt=True, **declared):
        model = SentenceTransformer(str(tmp_path / "source"), device="cpu", **declared)
        model.set_pooling_include_prompt(include_prompt)
        model.save(str(tmp_path / "tiny"), create_model_card=False)
        return tmp_path / "tiny"

    return save


def encoded(folder, texts, **options):
    model = SentenceTransformer(str(folder), device="cpu")
    return normalize(model.encode(texts, convert_to_tensor=True, **options))


def assert_same(vectors, expected, tolerance=1e-3):
    torch.testing.assert_close(vectors, expected, atol=tolerance, rtol=0)


def change_weights(folder, name, change):
    weights = load_file(folder / "model.safetensors")
    save_file(weights | {name: change(weights[name])}, folder / "model.safetensors")


@on_both_paths
@pytest.mark.parametrize(
    "declared",
    [
        PROMPTED,
        PROMPTED | {"include_prompt": False},
        {"include_prompt": False},
        {"prompts": {"query": PROMPT}},
        {"truncate_dim": 8},
        {"truncate_dim": 100},
    ],
    ids=str,
)
def test_vectors_are_the_librarys_before_and_after_saving(saved, opened, declared, tmp_path):
    folder = saved(**declared)
    encoder, expected = opened("tiny", folder), encoded(folder, TEXTS)
    assert encoder.dimension == expected.shape[1]
    assert_same(encoder.embed(TEXTS), expected)
    Model(encoder).save(tmp_path / "model")
    assert_same(Model.load(tmp_path / "model").encoder.embed(TEXTS), expected)
    assert json.loads((tmp_path / "model/model.json").read_text())["format_version"] == 3


@on_both_paths
def test_the_prompt_takes_room_in_every_passage(saved, opened):
    folder, halves = saved(**PROMPTED), ["topicc0 " * 31, "topicd0 " * 31]
    expected = normalize(encoded(folder, halves).sum(0, keepdim=True))
    assert_same(opened("tiny", folder).embed(["".join(halves)]), expected)


@on_both_paths
def test_a_prompt_that_fills_the_window_is_refused(saved, opened):
    folder = saved(prompts={"kind": PROMPT * 31}, default_prompt_name="kind")
    with pytest.raises(MasmError, match="prompt of the encoder tiny leaves no room"):
        opened("tiny", folder).embed(TEXTS)


@on_both_paths
def test_e5_gets_the_prompt_that_it_does_not_declare(saved, opened):
    folder = saved()
    vectors = opened("intfloat/e5-small-v2", folder).embed(TEXTS)
    assert_same(vectors, encoded(folder, TEXTS, prompt="query: "))


def test_only_e5_is_given_a_prompt_and_a_declared_default_wins():
    assert prompt_for("intfloat/multilingual-e5-base", {}, None) == "query: "
    assert prompt_for("e5-small-v2", {"none": ""}, "none") == ""
    for name in ("intfloat/multilingual-e5-large-instruct", "run-e5", "case5-small"):
        assert prompt_for(name, {}, None) == ""


def test_a_prompts_space_joins_the_first_word_where_the_tokenizer_does_that(saved):
    folder, source = saved(**PROMPTED, include_prompt=False), fetch_encoder(MULTILINGUAL_ENCODER)
    change_weights(folder, "embeddings.word_embeddings.weight", lambda _: torch.randn(250_002, 32))
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"vocab_size": 250_002}))
    for name in ("tokenizer.json", "tokenizer_config.json"):
        (folder / name).write_bytes((source / name).read_bytes())
    texts = ["The rent is late.", "房东不退押金。", " spaced ", ""]
    assert_same(BertEncoder.from_folder("tiny", folder).embed(texts), encoded(folder, texts))


def test_plain_bert_saved_by_the_library_takes_the_fast_path(saved):
    folder = saved(**PROMPTED)
    assert isinstance(pretrained_encoder(str(folder)), BertEncoder)
    file = folder / "sentence_bert_config.json"
    unusual = {"processing_kwargs": {"text": {"add_special_tokens": False}}}
    file.write_text(json.dumps(json.loads(file.read_text()) | unusual))
    assert isinstance(pretrained_encoder(str(folder)), LibraryEncoder)


def test_a_default_encoder_is_stored_as_in_format_1():
    config = pretrained_encoder(ENGLISH_ENCODER).to_bundle()["config.json"].to_pybytes()
    assert config == (
        b'{"hidden_size": 384, "intermediate_size": 1536, "layer_norm_eps": 1e-12, '
        b'"num_attention_heads": 12, "num_hidden_layers": 6, "window": 256}'
    )


def test_a_model_of_format_1_still_ignores_what_its_files_declare(saved, tmp_path):
    folder = saved(**PROMPTED, truncate_dim=8)
    new = Model(LibraryEncoder("e5-small-v2", folder))
    files = new.to_bundle()
    del files["encoder/reading.json"]
    files["method.safetensors"] = Model(LibraryEncoder("plain", tmp_path / "source")).to_bundle()[
        "method.safetensors"
    ]
    save_bundle(files, tmp_path / "old", "model", 1)
    Model.load(tmp_path / "old").save(tmp_path / "copy")

    # Format 1 also cut a text that came within 8 tokens of the window.
    plain = encoded(tmp_path / "source", [*TEXTS[:3], "topicc1 topicd0 " * 15])
    for name in ("old", "copy"):
        assert_same(Model.load(tmp_path / name).encoder.embed(TEXTS), plain, 1e-6)
    assert not new.has_encoder_of(files)


def test_weights_too_large_for_float16_give_the_right_vectors(saved):
    folder = saved()
    change_weights(folder, WIDENING, lambda weight: weight * 1e7)
    encoder = pretrained_encoder(str(folder)).for_inference()
    reopened = BertEncoder.from_bundle("tiny", encoder.to_bundle()).for_inference()
    assert_same(encoder.embed(TEXTS), encoded(folder, TEXTS))
    assert_same(reopened.embed(TEXTS), encoded(folder, TEXTS))


@on_both_paths
def test_a_batch_that_overflows_float16_is_computed_in_float32(saved, opened, monkeypatch):
    monkeypatch.setattr("masm_ray.encoders.bert.fast_precision", lambda device: torch.float16)
    folder = saved()
    change_weights(folder, WIDENING, lambda weight: weight.sign() * 30_000)
    encoder = opened("tiny", folder).for_inference()
    encoder._note_precision(torch.float16)  # the library path chooses it only on a GPU
    assert_same(encoder.embed(TEXTS), encoded(folder, TEXTS))


@on_both_paths
@pytest.mark.parametrize(
    ("value", "cause"), [(torch.nan, "hold NaN or infinite values"), (3e38, "its sums overflow")]
)
def test_vectors_that_are_not_numbers_are_refused(saved, opened, value, cause):
    folder = saved()
    change_weights(folder, WIDENING, lambda weight: weight.sign() * value)
    with pytest.raises(MasmError, match=f"The encoder tiny gave vectors .* {cause}") as refusal:
        opened("tiny", folder).for_inference().embed(TEXTS)
    assert "topic" not in str(refusal.value)
