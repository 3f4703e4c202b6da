"""Distributional signatures (Bao et al., 2020): attention from word statistics, not from words.

A BiLSTM reads two numbers a word: how rare it is in the training classes, and how well it tells
this task's classes apart. Its attention averages the frozen word vectors for a ridge head.

The second number comes from a ridge fit rather than the paper's logistic one, and is one less the
relative entropy rather than an inverse, so it is alike for any number of classes. Word frequencies
are counted once, so in training they include the episode's own classes.
"""

import math
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import normalize

from masm_ray.encoders.recurrent import RecurrentAttention
from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import BoundScorer, Method
from masm_ray.methods.parts.classes import support_of, word_support_of
from masm_ray.methods.parts.ridge_head import RidgeHead, ridge

_COMMON = 1e-3  # a word with this share of the training texts is half rare
_INVERSE_TEMPERATURE = 10.0


class DsFsl(Method):
    default_encoder = "mean"
    default_settings: ClassVar = {"head_learning_rate": 5e-3}
    reads_words = True

    def __init__(self, dimension: int, *, hidden: int = 50) -> None:
        super().__init__(dimension)
        self.attention = RecurrentAttention(2, hidden)
        self.head = RidgeHead()

    def signatures(self, records: Encoded, probe: Tensor) -> Tensor:
        """Inverse frequency and class specificity, one row for each word of each text."""
        words = records.word_batch()
        vectors = words.vectors if probe.ndim == 2 else words.vectors.unsqueeze(0)
        probabilities = (_INVERSE_TEMPERATURE * vectors @ probe).softmax(-1)
        specificity = 1 - torch.special.entr(probabilities).sum(-1) / math.log(probe.shape[-1])
        episode = words.text // max(len(records), 1)
        by_word = specificity.view(-1, len(words.vectors))[episode, words.rows]
        return torch.stack([_COMMON / (_COMMON + words.shares[words.rows]), by_word], 1)

    def represent(self, records: Encoded, probe: Tensor) -> Tensor:
        words = records.word_batch()
        _, weights = self.attention.forward(words, self.signatures(records, probe))
        sums = words.weighted_sums(words.vectors, words.rows, weights)
        return normalize(sums, eps=1e-6).view(records.vectors.shape)

    def adapt(self, task: Task) -> BoundScorer:
        means, labels = support_of(task)
        probe = ridge(means, labels, task.classes, 1.0)
        examples = self.represent(word_support_of(task), probe)
        return self.scorer(probe=probe, weights=self.head.forward(examples, labels, task.classes))

    def forward(self, records: Encoded, probe: Tensor, weights: Tensor) -> Tensor:
        return self.represent(records, probe) @ weights


METHOD = DsFsl
