"""An approximation of LEA (Hong and Jang, 2022), whose results say nothing of that paper's.

It keeps the idea of a learned dictionary of attention aspects, of which a task picks some. Each
aspect attends to a text's words in its own way. A text is the weighted sum of the picked aspects'
readings, and goes to the nearest class mean. The encoder is not the paper's BERT, but the word
vectors that all methods share. The rule for picking is ours too: an aspect ranks high if its key
suits the examples' mean, and if it spreads their class means apart.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import BoundScorer, Method
from masm_ray.methods.parts.classes import class_sums, support_of, word_support_of
from masm_ray.methods.parts.distance import InverseTemperature, squared_distances


class Lea(Method):
    default_encoder = "mean"
    default_settings: ClassVar = {"head_learning_rate": 5e-3}
    reads_words = True

    def __init__(
        self, dimension: int, *, aspects: int = 12, picked: int = 4, hidden: int = 64
    ) -> None:
        super().__init__(dimension)
        self._picked = min(picked, aspects)
        self.dictionary = nn.Sequential(
            nn.Linear(dimension, hidden), nn.Tanh(), nn.Linear(hidden, aspects, bias=False)
        )
        self.keys = nn.Parameter(torch.randn(aspects, dimension) / dimension**0.5)
        self.spread_weight = nn.Parameter(torch.tensor(1.0))
        self.sharpness = InverseTemperature()

    def readings(self, records: Encoded) -> Tensor:
        """(..., texts, aspects, features)."""
        words = records.word_batch()
        weights = words.softmax(self.dictionary(3 * words.vectors).index_select(0, words.rows))
        sums = words.weighted_sums(words.vectors, words.rows, weights)
        return normalize(sums.view(*records.vectors.shape[:-1], *self.keys.shape), dim=-1, eps=1e-6)

    def adapt(self, task: Task) -> BoundScorer:
        readings, labels = self.readings(word_support_of(task)), support_of(task)[1]
        sizes = labels.bincount()[:, None]
        by_aspect = class_sums(readings.transpose(-2, -3), labels, task.classes) / sizes
        suited = (by_aspect.mean(-2) * self.keys).sum(-1)
        merit = suited + self.spread_weight * by_aspect.var(-2).sum(-1)
        best, which = merit.topk(self._picked)
        mix = torch.zeros_like(merit).scatter(-1, which, best.softmax(-1))[..., None, :, None]
        means = class_sums(_mixed(readings, mix), labels, task.classes) / sizes
        return self.scorer(mix=mix, means=means)

    def forward(self, records: Encoded, mix: Tensor, means: Tensor) -> Tensor:
        points = _mixed(self.readings(records), mix)
        return self.sharpness.forward(squared_distances(points, means))


def _mixed(readings: Tensor, mix: Tensor) -> Tensor:
    return normalize((readings * mix).sum(-2), dim=-1, eps=1e-6)


METHOD = Lea
