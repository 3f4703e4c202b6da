"""Sampling episodes. Episode `n` depends only on the seed and `n`, not on the worker."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from masm_ray.episodes.shape import Shape
from masm_ray.episodes.task import Encoded, Task
from masm_ray.text.terms import Array


@dataclass(frozen=True)
class Episodes:
    """A batch of episodes, as indices. Indexing it with an integer drops the first dimension.

    `rows` indexes the texts: first the examples (the support set) class by class, then the shuffled
    queries, then the shuffled unlabelled texts. `query_labels` are indices into `classes`.
    """

    shape: Shape
    classes: Tensor
    rows: Tensor
    query_labels: Tensor

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: int | slice) -> Self:
        return type(self)(
            self.shape, self.classes[which], self.rows[which], self.query_labels[which]
        )

    def parts(self) -> Sequence[Tensor]:
        """The rows of the examples, the queries and the unlabelled texts."""
        shape = self.shape
        sizes = [shape.ways * each for each in (shape.shots, shape.queries, shape.unlabelled)]
        return self.rows.split(sizes, -1)

    def compact(self) -> tuple[list[int], Self]:
        """The distinct rows in use, and these episodes with rows numbered by that list."""
        used, rows = self.rows.unique(return_inverse=True)
        return used.tolist(), replace(self, rows=rows)

    def to_task(self, texts: Encoded, names: Encoded, transductive: bool) -> tuple[Task, Encoded]:
        """The task and its queries. A transductive task also has them as unlabelled texts."""
        examples, queries, unlabelled = self.parts()
        if transductive:
            unlabelled = torch.cat([queries, unlabelled], -1)
        labels = torch.arange(self.shape.ways, device=texts.vectors.device)
        labels = labels.repeat_interleave(self.shape.shots)
        task = Task.of(texts.take(examples), labels, names, texts.take(unlabelled))
        return task, texts.take(queries)


class Sampler:
    """Classes and texts are drawn uniformly, and never twice in one episode."""

    def __init__(self, sizes: Sequence[int], shape: Shape, seed: int) -> None:
        self.shape = shape
        self._sizes = sizes
        self._starts = [0, *accumulate(sizes)]
        self._seed = seed

    def draw(self, numbers: Iterable[int]) -> Episodes:
        episodes = (self._episode(np.random.default_rng([self._seed, n])) for n in numbers)
        columns = (torch.from_numpy(np.stack(column)) for column in zip(*episodes, strict=True))
        return Episodes(self.shape, *columns)

    def outsiders(self, numbers: Iterable[int], classes: Tensor) -> list[int]:
        """For each episode, draw one text for each query from the classes outside it, if any."""
        labels, rows = np.repeat(np.arange(len(self._sizes)), self._sizes), []
        for number, own in zip(numbers, classes.numpy(), strict=True):
            if len(others := np.flatnonzero(~np.isin(labels, own))):
                rng = np.random.default_rng([self._seed, number, 1])
                rows += rng.choice(others, self.shape.ways * self.shape.queries).tolist()
        return rows

    def _episode(self, rng: Generator) -> tuple[Array, Array, Array]:
        shots, queries = self.shape.shots, self.shape.queries
        classes = self._classes(rng)
        count = self.shape.texts_per_class
        drawn = np.stack([self._starts[c] + self._order(c, rng)[:count] for c in classes])
        order = rng.permutation(len(classes) * queries)
        rows = (
            drawn[:, :shots].ravel(),
            drawn[:, shots : shots + queries].ravel()[order],
            rng.permutation(drawn[:, shots + queries :].ravel()),
        )
        return classes, np.concatenate(rows), order // queries

    def _classes(self, rng: Generator) -> Array:
        return rng.permutation(len(self._sizes))[: self.shape.ways]

    def _order(self, label: int, rng: Generator) -> Array:
        return rng.permutation(self._sizes[label])


class HardSampler(Sampler):
    """MASM's hard episodes, which favour similar classes and texts far from their prototype.

    Distances are measured in their own standard deviations. Those between vectors of length 1 are
    so alike that their softmax would be almost uniform.

    It uses the Gumbel-top-k trick: the k highest of scores plus Gumbel noise are a sample without
    replacement from the scores' softmax.
    """

    def __init__(
        self, sizes: Sequence[int], shape: Shape, seed: int, prototypes: Tensor, vectors: Tensor
    ) -> None:
        super().__init__(sizes, shape, seed)
        between = torch.cdist(prototypes, prototypes)
        self._between_classes = (between / _deviation(torch.pdist(prototypes))).numpy()
        by_class = zip(vectors.split(list(sizes)), prototypes, strict=True)
        distances = [(texts - prototype).norm(dim=1) for texts, prototype in by_class]
        self._to_prototype = [(own / _deviation(own)).numpy() for own in distances]

    def _classes(self, rng: Generator) -> Array:
        chosen = [rng.integers(len(self._sizes))]
        for noise in rng.gumbel(size=(self.shape.ways - 1, len(self._sizes))):
            scores = noise - self._between_classes[chosen].mean(0)
            scores[chosen] = -np.inf
            chosen.append(scores.argmax())
        return np.array(chosen)

    def _order(self, label: int, rng: Generator) -> Array:
        scores = self._to_prototype[label] + rng.gumbel(size=self._sizes[label])
        # Shuffled, or the examples would always be farther out than the queries.
        last = self.shape.texts_per_class - 1
        return rng.permutation(np.sort(np.argpartition(-scores, last)[: last + 1]))


def _deviation(distances: Tensor) -> Tensor:
    # The floor keeps rounding errors from deciding between equal distances.
    return distances.std(correction=0).clamp(min=1e-3)
