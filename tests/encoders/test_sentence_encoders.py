import pytest
import torch
from sentence_transformers import SentenceTransformer
from torch.nn.functional import cosine_similarity

from masm_ray import MasmError
from masm_ray.encoders.bert import BertEncoder
from masm_ray.encoders.hub import (
    ENGLISH_ENCODER,
    MULTILINGUAL_ENCODER,
    default_encoder,
    fetch_encoder,
)
from masm_ray.encoders.int8 import Int8Linear
from masm_ray.encoders.library import LibraryEncoder
from masm_ray.encoders.loading import pretrained_encoder
from masm_ray.encoders.passages import even_spans
from tests.conftest import column

ENGLISH = column("en/records.csv", "text")[:20]
CHINESE = column("zh/examples.csv", "text")[:8]
SPANISH = "Mi casero no me devuelve la fianza."


def library_vectors(folder, texts):
    return SentenceTransformer(str(folder), device="cpu").encode(texts, convert_to_tensor=True)


@pytest.fixture(scope="module")
def english():
    return pretrained_encoder(ENGLISH_ENCODER).for_inference()


@pytest.mark.parametrize(
    ("name", "texts"), [(ENGLISH_ENCODER, ENGLISH), (MULTILINGUAL_ENCODER, CHINESE)]
)
def test_the_packed_network_gives_the_librarys_vectors(name, texts):
    encoder, expected = pretrained_encoder(name), library_vectors(fetch_encoder(name), texts)
    assert isinstance(encoder, BertEncoder)
    assert cosine_similarity(encoder.embed(texts), expected).min() > 0.99999
    assert cosine_similarity(encoder.for_inference().embed(texts), expected).min() > 0.985


def test_a_vector_does_not_depend_on_its_batch(english):
    alone = torch.cat([english.embed([text]) for text in ENGLISH])
    assert cosine_similarity(english.embed(ENGLISH), alone).min() > 0.99995


def test_any_other_model_runs_through_the_library_and_saves_without_a_pickle(tmp_path):
    model = SentenceTransformer(str(fetch_encoder(ENGLISH_ENCODER)), device="cpu")
    model[1] = type(model[1])(384, pooling_mode="cls")
    model.save(str(tmp_path), create_model_card=False)
    encoder = pretrained_encoder(str(tmp_path)).for_inference()
    assert isinstance(encoder, LibraryEncoder)
    vectors = encoder.embed(ENGLISH)
    assert cosine_similarity(vectors, library_vectors(tmp_path, ENGLISH)).min() > 0.999

    bundle = encoder.to_bundle()
    assert not [name for name in bundle if name.endswith((".bin", ".pt", ".pkl"))]
    reloaded = LibraryEncoder.from_bundle("cls", bundle).for_inference()
    torch.testing.assert_close(reloaded.embed(ENGLISH), vectors)
    long = " ".join(ENGLISH * 3)
    assert "".join(passage.content for passage in encoder.tokenize([long])[0]) == long


def test_the_end_of_a_long_text_counts(english):
    opening = "The hearing was opened and the parties were identified. " * 60
    vectors = english.embed([opening, opening + "The dog bit the postman. " * 40, "dog bite"])
    assert vectors[1] @ vectors[2] > vectors[0] @ vectors[2] + 0.1


@pytest.mark.parametrize("length", [0, 1, 254, 255, 1000])
def test_spans_cover_every_token_once_and_fit_the_window(length):
    spans = even_spans(length, 254)
    assert [token for start, end in spans for token in range(start, end)] == list(range(length))
    assert max(end - start for start, end in spans) <= 254


def test_the_text_picks_the_encoder():
    assert default_encoder(ENGLISH, ["Café Müller owes €5 – “soon”"]) == ENGLISH_ENCODER
    assert default_encoder(ENGLISH, CHINESE) == MULTILINGUAL_ENCODER
    assert default_encoder(ENGLISH + CHINESE[:2]) == MULTILINGUAL_ENCODER
    assert default_encoder(ENGLISH, [], [SPANISH]) == MULTILINGUAL_ENCODER


def test_class_names_pick_the_multilingual_encoder_only_by_their_script():
    assert default_encoder(ENGLISH, ["Force majeure", "Pro se litigant"]) == ENGLISH_ENCODER
    assert default_encoder(ENGLISH, ["离婚", "盗窃"]) == MULTILINGUAL_ENCODER


def test_only_an_english_encoder_cannot_read_other_languages(english):
    texts = [ENGLISH[0], SPANISH, CHINESE[0]]
    reopened = BertEncoder.from_bundle("renamed", english.to_bundle())
    for encoder in (reopened, LibraryEncoder("renamed", fetch_encoder(ENGLISH_ENCODER))):
        assert encoder.cannot_read(texts).tolist() == [False, True, True]
    assert pretrained_encoder(MULTILINGUAL_ENCODER).cannot_read(texts).tolist() == [False] * 3


def test_a_missing_or_empty_encoder_folder_is_named(tmp_path):
    with pytest.raises(MasmError, match="absent is not a folder"):
        pretrained_encoder(str(tmp_path / "absent"))
    with pytest.raises(MasmError, match="not a usable sentence-transformers model"):
        pretrained_encoder(str(tmp_path))


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_int8_products_are_close_to_exact_ones_at_any_scale_and_at_the_extremes():
    torch.manual_seed(0)
    layer = torch.nn.Linear(64, 32).requires_grad_(False)
    layer.weight[0], layer.bias[:] = 1, 0
    rows = torch.cat([torch.randn(8, 64) * torch.logspace(-3, 3, 8)[:, None], torch.ones(1, 64)])
    errors = (Int8Linear(layer)(rows) - layer(rows)).norm(dim=1) / layer(rows).norm(dim=1)
    assert errors.max() < 0.03
    assert Int8Linear(layer)(torch.zeros(1, 64)).abs().max() < 1e-9
