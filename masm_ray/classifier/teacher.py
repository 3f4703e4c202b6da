"""The accurate, slow half of a classifier: a model adapted to one set of classes."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import pyarrow as pa
import torch
from safetensors.torch import load, save

from masm_ray.classifier.calibration import Curve, best_scale, softmax
from masm_ray.classifier.cross_validation import held_out_scores
from masm_ray.classifier.forecast import confidence_ceiling, forecast_accuracy
from masm_ray.classifier.novelty import class_anchors, fit_novelty, novelty_signs
from masm_ray.classifier.quality import Quality
from masm_ray.classifier.student import choose
from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import Method, State
from masm_ray.methods.parts.trust import spread_of
from masm_ray.model.model import Model, nested, unnested
from masm_ray.storage.bundle import Bundle
from masm_ray.text.terms import Array

_MODEL = "model/"
_TEXTS_AT_ONCE = 2048
# For scores of spread 1; calibration starts here.
_USUAL_SCALE = 1.2
_NOISE_PER_ERROR = 0.35  # the share of mistakes that no classifier would avoid
_ENOUGH_CORPUS = 100


class Teacher:
    def __init__(self, model: Model, state: State) -> None:
        self.model = model
        self.curve = Curve(*state["curve"].tolist())
        self._state = state

    @classmethod
    def fit(cls, model: Model, task: Task, classes: list[str]) -> tuple[Self, Quality, Array]:
        """Also gives the logits that the corpus sample would get as new records."""
        method = model.method
        state, corpus = adapt_and_score(method, task)
        scores, rows = (each.numpy() for each in held_out_scores(method, task, state))
        enough = len(corpus) >= _ENOUGH_CORPUS
        typical = corpus if enough else np.concatenate([corpus, scores])
        typical = typical if len(typical) else method.score(state, task.names).numpy()
        spread, labels = float(spread_of(torch.from_numpy(typical))), task.labels.numpy()[rows]
        noise = _NOISE_PER_ERROR * ((scores.argmax(1) != labels).sum() + 1) / (len(rows) + 2)
        truth = labels[:, None] == np.arange(task.classes)
        scale = best_scale(scores, truth, _USUAL_SCALE / spread, float(noise))
        quality = Quality.of(classes, rows, labels, softmax(scale * scores))
        stability = _stability(method, state, task, corpus) if enough else None
        accuracy = forecast_accuracy(quality, len(task.labels) / task.classes, stability)
        leads = scale * choose(typical).lead
        curve = Curve.fit(leads, accuracy, task.classes, confidence_ceiling(quality))
        state |= fit_novelty(method, state, task)
        state |= {"scale": torch.tensor(scale), "curve": torch.tensor(curve)}
        return cls(model, state), quality, scale * corpus

    def score(self, records: Encoded) -> Array:
        """Calibrated logits."""
        scores = _scores(self.model.method, self._state, self.model.with_words(records))
        return (scores * self._state["scale"]).numpy()

    def novelty(self, records: Encoded) -> tuple[Array, Array]:
        """Newness and strangeness."""
        parts = (records.take(rows) for rows in torch.arange(len(records)).split(_TEXTS_AT_ONCE))
        signs = [novelty_signs(self.model.method, self._state, part) for part in parts]
        newness, strangeness = (torch.cat(each).numpy() for each in zip(*signs, strict=True))
        return newness, strangeness

    def encode(self, texts: pa.LargeStringArray) -> Iterator[Encoded]:
        encoder = self.model.encoder
        parts = (texts[at : at + _TEXTS_AT_ONCE] for at in range(0, len(texts), _TEXTS_AT_ONCE))
        return encoder.overlapping(
            lambda part: Encoded(part, encoder.embed(part.to_pylist())), parts
        )

    def to_bundle(self) -> Bundle:
        state = {name: tensor.contiguous() for name, tensor in self._state.items()}
        return {"teacher.safetensors": pa.py_buffer(save(state)), **model_files(self.model)}

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        model = Model.shared(unnested(_MODEL, bundle))
        return cls(model, load(bundle["teacher.safetensors"].to_pybytes()))


def adapt_and_score(method: Method, task: Task) -> tuple[State, Array]:
    """The method's state, and what the unlabelled texts would score as new records."""
    state = method.adapt(task)
    scores = state.pop("corpus_scores", None)
    if not len(task.unlabelled):
        return state, np.empty((0, task.classes), np.float32)
    return state, (_scores(method, state, task.unlabelled) if scores is None else scores).numpy()


def _scores(method: Method, state: State, records: Encoded) -> torch.Tensor:
    parts = torch.arange(len(records)).split(_TEXTS_AT_ONCE)
    return torch.cat([method.score(state, records.take(rows)) for rows in parts])


def _stability(method: Method, state: State, task: Task, scores: Array) -> float:
    nearness = method.points(state, task.unlabelled) @ class_anchors(method, state, task).T
    return float(np.mean(nearness.argmax(1).numpy() == scores.argmax(1)))


def model_files(model: Model) -> Bundle:
    """The model's files, named as in a classifier."""
    return nested(_MODEL, model.to_bundle())
