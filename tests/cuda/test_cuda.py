"""CUDA against the CPU. `pytest --confcutdir=tests/cuda tests/cuda` needs no Ray."""

import csv

import pytest
import torch
from torch.nn.functional import cosine_similarity

from masm_ray import Classifier, discover
from masm_ray.encoders.device import BrokenGpuError, best_device, working_gpu
from masm_ray.encoders.hub import ENGLISH_ENCODER, fetch_encoder
from masm_ray.encoders.library import LibraryEncoder
from masm_ray.encoders.loading import pretrained_encoder
from masm_ray.methods import DEFAULT_METHOD, method_names
from masm_ray.training.preparation import Preparation
from tests.toy import toy_rows, write_rows, write_vectors

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA"),
]


def column(name, header):
    with open(f"examples/en/{name}.csv", encoding="utf-8", newline="") as file:
        return [row[header] for row in csv.DictReader(file)]


RECORDS = column("records", "text")
TEXTS = [*RECORDS, "", "Rent.", " ".join(RECORDS)]


@pytest.mark.parametrize(
    "opened", [pretrained_encoder, lambda name: LibraryEncoder(name, fetch_encoder(name))]
)
def test_reduced_precision_agrees_with_the_cpu_alone_and_in_a_batch(opened):
    on_cpu, encoder = opened(ENGLISH_ENCODER).embed(TEXTS), opened(ENGLISH_ENCODER).for_inference()
    assert encoder.device.type == "cuda"
    together, alone = encoder.embed(TEXTS), torch.cat([encoder.embed([text]) for text in TEXTS])
    assert cosine_similarity(together, on_cpu).min() > 0.999
    assert cosine_similarity(together, alone).min() > 0.999


def test_the_probe_passes_a_real_card_and_a_failure_leaves_it_usable():
    with pytest.raises(BrokenGpuError, match="invalid device"):
        working_gpu(torch.cuda.device_count(), "this machine", "use the CPU")
    assert best_device() == torch.device("cuda", 0)


def test_a_classifier_fitted_on_cuda_answers_the_same_once_loaded(tmp_path):
    fitted = Classifier.fit("examples/en/examples.csv", RECORDS)
    fitted.save(tmp_path / "classifier")
    loaded = Classifier.load(tmp_path / "classifier")
    labels, again = (c.predict(RECORDS, "thorough")["label"].to_pylist() for c in (fitted, loaded))
    assert loaded.teacher.model.encoder.device.type == "cuda" and labels == again
    right = sum(a == b for a, b in zip(labels, column("answers", "label"), strict=True))
    assert right > 0.85 * len(labels)


@pytest.mark.parametrize("method", method_names())
def test_mixed_precision_steps_follow_those_on_a_cpu(tmp_path, method):
    data, vectors = "examples/en/history.csv", None
    if method != DEFAULT_METHOD:
        data = write_rows(tmp_path / "data.jsonl", toy_rows())
        vectors = str(write_vectors(tmp_path / "words.vec"))
    no_synonyms = {"synonym_prototypes": False, "synonym_replacement": False}
    preparation = Preparation(
        data,
        method=method,
        encoder="cnn" if method == "avg" else None,
        vectors=vectors,
        settings={"validation_episodes": 40} | (no_synonyms if method.startswith("masm") else {}),
    )
    on_cpu, on_cuda = preparation.learner(), preparation.learner("cuda")
    for step in range(4):
        assert on_cuda.step(step) == pytest.approx(on_cpu.step(step), rel=0.1, abs=0.02)
    assert on_cuda.validate()[0] == pytest.approx(on_cpu.validate()[0], abs=0.03)
    if method not in ("snail", "gnn"):
        fitted = Classifier.fit("examples/en/examples.csv", RECORDS, model=on_cuda.model)
        assert fitted.predict(RECORDS, "thorough")["label"].null_count == 0


def test_several_nested_labels_and_discovery_work_with_the_encoder_on_cuda():
    texts, labels = column("examples", "text"), column("examples", "label")
    pairs = [(text, [f"{label[0]} > {label}"]) for text, label in zip(texts, labels, strict=True)]
    both = (f"{texts[0]} {texts[-1]}", pairs[0][1] + pairs[-1][1])
    fitted = Classifier.fit([*pairs, both], RECORDS)
    assert fitted.teacher.model.encoder.device.type == "cuda"
    (answer,) = fitted.predict(both[0], "thorough").to_pylist()
    assert sorted(answer["labels"]) == sorted(both[1]) and answer["parent"]
    assert len(discover(RECORDS, groups=6).groups) == 6
    assert sum(group.share for group in discover(RECORDS, fitted).groups) < 0.5
