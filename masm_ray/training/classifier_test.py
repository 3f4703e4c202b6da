"""Whole classifiers of some labelled classes, fitted and scored as a user's would be.

An episode has five classes and no corpus. A user's classifier has all the classes, and learns
from the corpus much of what training would have taught it, so it gains less.
"""

from collections.abc import Iterator
from random import Random

import numpy as np
import torch
from scipy import stats

from masm_ray.classifier.boilerplate import RepeatedPassages
from masm_ray.classifier.embedding_cache import EmbeddingCache
from masm_ray.classifier.examples import Example, ExampleSet
from masm_ray.classifier.fitting import TaskEncoder
from masm_ray.config import FitConfig
from masm_ray.episodes.labelled import LabelledTexts
from masm_ray.errors import MasmError
from masm_ray.evaluation.metrics import Estimate
from masm_ray.model import Model
from masm_ray.text.terms import Array

MOST_TEXTS, MOST_BYTES = 1_500, 600_000
_FOLDS, _ROUNDS = 3, 3
_TEXTS_A_CLASS = 20


class ClassifierTest:
    """Repeated cross-validation on a bounded sample. All models face the same draws.

    A draw holds out a third of each class. The rest is its corpus, and gives its examples.
    """

    def __init__(
        self,
        data: LabelledTexts,
        seed: int = 0,
        most_texts: int = MOST_TEXTS,
        most_bytes: int = MOST_BYTES,
    ) -> None:
        self.sample = _bounded(data, seed, most_texts, most_bytes)
        self._labels = self.sample.labels.numpy()
        self._draws = list(_draws(self._labels, seed))

    def examples_a_class(self, shots: int | None) -> int:
        """How many the median class gets, which is fewer than `shots` if it is small."""
        rows = self._first(self._draws[0][0], shots)
        return round(float(np.median(np.bincount(self._labels[rows]))))

    def reader(self, model: Model) -> TaskEncoder:
        """What `answers` takes. It encodes each text once, however often it is used."""
        model.method.check_classes(len(self.sample.classes))
        cache, known = EmbeddingCache(model.encoder), self._draws[0][0]
        examples = self._examples(self._first(known, FitConfig.few_and_many[0]))
        passages = RepeatedPassages.fit(self._texts(known), examples, cache, FitConfig())
        return TaskEncoder(model, cache, passages)

    @torch.no_grad()
    def answers(self, reader: TaskEncoder, shots: int | None) -> Array:
        """(draws, texts): 1 where the teacher is right, 0 if wrong, NaN if it is not held out.

        With no `shots`, the whole corpus is labelled. Draws then differ little, so one round does.
        """
        model, draws = reader.model, self._draws if shots else self._draws[:_FOLDS]
        right = np.full((len(draws), len(self._labels)), np.nan)
        for row, (known, held_out) in zip(right, draws, strict=True):
            task = reader.task(self._examples(self._first(known, shots)), self._texts(known))
            scorer = model.method.adapt_and_score(task, FitConfig())[0]
            records = model.with_words(reader.records(self._texts(held_out)))
            best = scorer.score_in_batches(records).argmax(1).numpy()
            row[held_out] = best == self._labels[held_out]
        return right

    def _first(self, rows: Array, shots: int | None) -> Array:
        labels = self._labels[rows]
        return rows[np.arange(len(rows)) - labels.searchsorted(labels) < (shots or len(rows))]

    def _texts(self, rows: Array) -> list[str]:
        return [self.sample.texts[row] for row in rows]

    def _examples(self, rows: Array) -> ExampleSet:
        classes = self.sample.classes
        chosen = [Example(self.sample.texts[row], (classes[self._labels[row]],)) for row in rows]
        return ExampleSet([*classes], [None] * len(classes), chosen)


def mean_of(answers: Array) -> Estimate:
    """Of `ClassifierTest.answers`, or of the difference between two models' answers.

    Both the texts and the examples are a random draw, so the interval adds the error of each.
    Averaging over more draws of examples therefore never hides that the texts are few.
    """
    by_text, by_draw = np.nanmean(answers, 0), np.nanmean(answers, 1)
    margins = (stats.t.ppf(0.975, len(each) - 1) * stats.sem(each) for each in (by_text, by_draw))
    return Estimate(float(by_text.mean()), float(np.hypot(*margins)))


def _draws(labels: Array, seed: int) -> Iterator[tuple[Array, Array]]:
    """The rows that are known, by class but else in random order, and those held out."""
    rng, folds = np.random.default_rng(seed), np.arange(len(labels)) % _FOLDS

    def shuffled(rows: Array) -> Array:
        return rows[np.lexsort((rng.random(len(rows)), labels[rows]))]

    for _ in range(_ROUNDS):
        order = shuffled(np.arange(len(labels)))
        for fold in range(_FOLDS):
            yield shuffled(order[folds != fold]), order[folds == fold]


def _bounded(data: LabelledTexts, seed: int, most_texts: int, most_bytes: int) -> LabelledTexts:
    """Each class gets a few texts, and the rest go by its size, as they would in a corpus."""
    usable = [name for name, texts in data.by_class.items() if len(texts) > 1]
    if len(usable) < 2:
        raise MasmError(
            f"Testing a classifier needs 2 classes with at least 2 texts, and has {len(usable)}."
        )
    rng = Random(seed)
    data = data.only(rng.sample(usable, min(len(usable), max(2, most_texts // _TEXTS_A_CLASS))))
    sizes = np.array(data.sizes)
    least = sizes.clip(max=_TEXTS_A_CLASS)
    # Long texts are first made fewer, and only then cut, since a user's are read whole.
    whole = most_bytes / np.mean([len(text.encode()) for text in data.spread_sample()])
    spare = max(np.clip(whole, most_texts // 3, most_texts) - least.sum(), 0)
    counts = least + (sizes - least) * min(1, spare / max((sizes - least).sum(), 1))
    drawn = {
        name: rng.sample(texts, int(count))
        for (name, texts), count in zip(data.by_class.items(), counts, strict=True)
    }
    return LabelledTexts(drawn).within(most_bytes)
