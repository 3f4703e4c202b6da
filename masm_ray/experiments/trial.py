"""One run of a grid: train, then test on the episodes that every run shares."""

import time
from collections.abc import Hashable
from dataclasses import asdict
from typing import Any

from masm_ray.encoders.device import best_device
from masm_ray.episodes.labelled import LabelledTexts, read_splits
from masm_ray.episodes.shape import Shape, fit_shape
from masm_ray.errors import MasmError
from masm_ray.evaluation.episodic import EpisodicTest, is_transductive
from masm_ray.experiments.grid import SENTENCE_VARIANTS, UNTRAINED, Conditions, Run
from masm_ray.experiments.sharing import SHARED_SEED, DataSet, OpenSet, SharedPreparation
from masm_ray.model import Model
from masm_ray.training.checkpoint import best_of
from masm_ray.training.loop import reason_to_stop
from masm_ray.training.preparation import train_unsaved

TSNE_VARIANTS = ("avg", "meta-sn", "masm")
_QUERIES = 15
_TSNE_CLASSES, _TSNE_TEXTS = 5, 100


def run_trial(run: Run, data: DataSet, conditions: Conditions, version: Hashable) -> dict[str, Any]:
    """Return what is stored for the run. `version` identifies the content of the set's files."""
    start = time.perf_counter()
    opened = OpenSet.of(data, version)
    classes = getattr(read_splits(data.splits, opened.texts.classes), conditions.split)
    if not classes:
        raise MasmError(f"{data.splits} lists no {conditions.split} classes.")
    texts = opened.texts.only(classes)
    if run.variant == UNTRAINED:
        model = Model(opened.frozen_encoder(opened.sentence_encoder)).for_inference()
        training: dict[str, Any] = {"curve": [], "training": None}
    else:
        model, training = _trained(run, opened, conditions)
    scores = _scores(model, run, opened, texts, conditions)
    plotted = run.variant in TSNE_VARIANTS and run.seed == 0 and conditions.split == "test"
    return training | {
        "scores": scores,
        "map": _tsne(model, texts, run.shots) if plotted and scores else None,
        "encoder": model.encoder.name,
        "class_names": model.method.uses_names,
        "device": best_device().type,
        "seconds": time.perf_counter() - start,
    }


def _trained(run: Run, opened: OpenSet, conditions: Conditions) -> tuple[Model, dict[str, Any]]:
    on_sentences = run.variant in SENTENCE_VARIANTS
    learner = SharedPreparation(
        opened,
        method=run.method,
        encoder=opened.sentence_encoder if on_sentences else None,
        vectors=None if on_sentences else opened.word_vectors(conditions.vectors),
        settings=run.settings(conditions.settings),
        seed=run.seed,
    ).learner(best_device())
    start = time.perf_counter()
    model, curve = train_unsaved(learner)
    training = {
        "validation_accuracy": best_of(curve).accuracy,
        "best_step": best_of(curve).step,
        "steps": curve[-1].step,
        "seconds": time.perf_counter() - start,
        "stopped_by": reason_to_stop(curve, learner.spec.config) or "time",
    }
    return model, {"curve": curve, "training": training if learner.weights else None}


def _scores(
    model: Model, run: Run, opened: OpenSet, texts: LabelledTexts, conditions: Conditions
) -> list[dict[str, Any]]:
    """A shape that the classes cannot fill is skipped."""
    synonyms, count = model.method.synonym_prototypes, conditions.episodes

    def test_of(ways: int, shots: int) -> EpisodicTest | None:
        try:
            shape, usable = fit_shape(
                Shape(ways, shots, _QUERIES), texts, "Testing", lambda _: None
            )
        except MasmError:
            return None
        key = conditions.split, shape, count, synonyms
        return opened.once(key, lambda: EpisodicTest(usable, shape, count, SHARED_SEED, synonyms))

    tests = [test for shape in run.tests if (test := test_of(*shape))]
    used = list(dict.fromkeys(text for test in tests for text in test.texts))
    vectors = dict(zip(used, model.encoder.embed(used), strict=True))
    scores = []
    for test in tests:
        shape, scored = test.episodes.shape, test.run(model, vectors)
        facts = {"transductive": is_transductive(model.method, shape), "correct": scored.correct}
        scores.append(asdict(shape) | scored.accuracy._asdict() | facts)
    return scores


def _tsne(model: Model, texts: LabelledTexts, shots: int) -> dict[str, list[list[float]]]:
    """A t-SNE of the queries of one large episode of the first few classes."""
    from sklearn.manifold import TSNE

    large = [name for name, own in texts.by_class.items() if len(own) > shots]
    shown = texts.only(large[:_TSNE_CLASSES])
    shape = Shape(len(shown.classes), shots, min(_TSNE_TEXTS, min(shown.sizes) - shots))
    test = EpisodicTest(shown, shape, 1, SHARED_SEED, model.method.synonym_prototypes)
    rows, episode = test.embed_first(model).numpy(), test.episodes[0]
    tsne = TSNE(perplexity=min(30, len(rows) / 4), random_state=0, max_iter=500)
    points = tsne.fit_transform(rows).astype(float).round(2)
    labels = episode.classes[episode.query_labels].numpy()
    return {name: points[labels == at].tolist() for at, name in enumerate(shown.classes)}
