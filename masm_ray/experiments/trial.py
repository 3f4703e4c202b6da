"""One run of a grid: train, then test on the episodes that every run shares."""

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from masm_ray.encoders.device import best_device
from masm_ray.encoders.hub import ENGLISH_ENCODER, default_encoder
from masm_ray.episodes.labelled import LabelledTexts, read_splits
from masm_ray.episodes.shape import Shape, fit_shape
from masm_ray.episodes.task import Encoded
from masm_ray.errors import MasmError
from masm_ray.evaluation.episodic import EpisodicTest
from masm_ray.experiments.grid import UNTRAINED, Run
from masm_ray.model import Model
from masm_ray.records import Columns
from masm_ray.storage import Location
from masm_ray.training.checkpoint import Point
from masm_ray.training.preparation import Preparation

TSNE_VARIANTS = ("avg", "meta-sn", "masm")
_QUERIES, _TEST_SEED = 15, 0
_TSNE_CLASSES, _TSNE_TEXTS = 5, 100


@dataclass(frozen=True)
class DataSet:
    records: Location
    splits: Location
    own_vectors: Location | None


@dataclass(frozen=True)
class Conditions:
    """What all runs of an experiment share."""

    vectors: str | None
    episodes: int
    settings: Mapping[str, Any]


def run_trial(run: Run, data: DataSet, conditions: Conditions) -> dict[str, Any]:
    """Return what is stored for the run. A shape that the test classes cannot fill is skipped."""
    start = time.perf_counter()
    texts = LabelledTexts.read(data.records, data.splits, Columns(), _TEST_SEED, lambda _: None)
    test = texts.only(read_splits(data.splits, texts.classes).test)
    encoder = default_encoder(texts.spread_sample())
    curve: list[Point] = []
    if run.variant == UNTRAINED:
        model = Model.pretrained(encoder).for_inference()
    else:
        shared = conditions.vectors if encoder == ENGLISH_ENCODER else None
        model, curve = Preparation(
            texts if run.seed == _TEST_SEED else data.records,  # the sample depends on the seed
            method=run.method,
            vectors=str(data.own_vectors) if data.own_vectors else shared,
            splits=data.splits,
            settings={**conditions.settings, **run.settings},
            seed=run.seed,
        ).train_here(best_device())
    encoded = Encoded.by(model.encoder, test.texts)
    vectors, scores = dict(zip(test.texts, encoded.vectors, strict=True)), []
    for ways, shots in run.tests:
        try:
            shape, usable = fit_shape(Shape(ways, shots, _QUERIES), test, "Testing", lambda _: None)
        except MasmError:
            continue
        synonyms = model.method.synonym_prototypes
        episodes = EpisodicTest(usable, shape, conditions.episodes, _TEST_SEED, synonyms)
        scores.append(asdict(shape) | episodes.run(model, vectors).accuracy._asdict())
    return {
        "scores": scores,
        "curve": curve,
        "map": _tsne(test, vectors) if run.variant in TSNE_VARIANTS and run.seed == 0 else None,
        "encoder": model.encoder.name,
        "class_names": model.method.uses_names,
        "transductive": model.method.transductive,
        "device": best_device().type,
        "seconds": time.perf_counter() - start,
    }


def _tsne(test: LabelledTexts, vectors: Mapping[str, Any]) -> dict[str, list[list[float]]]:
    """A t-SNE of the first few test classes."""
    import numpy as np
    from sklearn.manifold import TSNE

    shown = {name: test.by_class[name][:_TSNE_TEXTS] for name in test.classes[:_TSNE_CLASSES]}
    rows = np.stack([vectors[text].numpy() for texts in shown.values() for text in texts])
    tsne = TSNE(perplexity=min(30, len(rows) / 4), random_state=0, max_iter=500)
    points = iter(tsne.fit_transform(rows).astype(float).round(2).tolist())
    return {name: [next(points) for _ in texts] for name, texts in shown.items()}
