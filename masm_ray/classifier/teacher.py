"""The accurate, slow half of a classifier: a model adapted to one set of classes."""

from collections.abc import Iterator
from typing import Self

import pyarrow as pa
import torch
from safetensors.torch import load, save
from torch import Tensor
from torch.nn.functional import one_hot

from masm_ray.classifier.calibration import best_scale, label_noise, softmax
from masm_ray.classifier.cross_validation import held_out_scores
from masm_ray.classifier.novelty import fit_novelty, novelty_signs
from masm_ray.classifier.quality import Quality
from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import State
from masm_ray.methods.parts.trust import spread_of
from masm_ray.model.model import Model, nested, unnested
from masm_ray.storage.bundle import Bundle
from masm_ray.text.terms import Array

_MODEL = "model/"
_TEXTS_AT_ONCE = 2048
# For scores of spread 1; calibration starts here.
_USUAL_SCALE = 1.2


class Teacher:
    def __init__(self, model: Model, state: State) -> None:
        self.model = model
        self._state = state

    @classmethod
    def fit(cls, model: Model, task: Task, classes: list[str]) -> tuple[Self, Quality]:
        method = model.method
        state = method.adapt(task)
        spread = spread_of(method.score(state, Encoded.join(task.names, task.unlabelled)))
        scores, rows = held_out_scores(method, task, state)
        truth = one_hot(task.labels[rows], task.classes).numpy()
        noise = label_noise(int((scores.argmax(1) == task.labels[rows]).sum()), len(rows))
        scale = best_scale(scores.numpy(), truth, _USUAL_SCALE / float(spread), noise)
        beliefs = softmax(scale * scores.numpy())
        quality = Quality.of(classes, rows.numpy(), task.labels[rows].numpy(), beliefs)
        novelty = fit_novelty(method, state, task)
        return cls(model, {**state, **novelty, "scale": torch.tensor(scale)}), quality

    def score(self, records: Encoded) -> Array:
        """Calibrated logits."""
        return (self.model.method.score(self._state, records) * self._state["scale"]).numpy()

    def novelty(self, records: Encoded) -> tuple[Array, Array]:
        """Newness and strangeness."""
        parts = (records.take(rows) for rows in torch.arange(len(records)).split(_TEXTS_AT_ONCE))
        signs = [novelty_signs(self.model.method, self._state, part) for part in parts]
        newness, strangeness = (torch.cat(each).numpy() for each in zip(*signs, strict=True))
        return newness, strangeness

    def points(self, records: Encoded) -> Tensor:
        return self.model.method.points(self._state, records)

    def encode(self, texts: pa.LargeStringArray) -> Iterator[Encoded]:
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = texts[start : start + _TEXTS_AT_ONCE]
            yield Encoded(part, self.model.encoder.embed(part.to_pylist()))

    def to_bundle(self) -> Bundle:
        state = {name: tensor.contiguous() for name, tensor in self._state.items()}
        return {"teacher.safetensors": pa.py_buffer(save(state)), **model_files(self.model)}

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        model = Model.shared(unnested(_MODEL, bundle))
        return cls(model, load(bundle["teacher.safetensors"].to_pybytes()))


def model_files(model: Model) -> Bundle:
    """The model's files, named as in a classifier."""
    return nested(_MODEL, model.to_bundle())
