"""Drawing episodes. Episode `n` depends on the seed and `n` alone, whoever draws it."""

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
    """One row an episode; or one episode, without that dimension.

    `rows` numbers the texts: the examples class by class, then the queries, then the unlabelled,
    those two shuffled. `answers` has each query's place in `classes`.
    """

    shape: Shape
    classes: Tensor
    rows: Tensor
    answers: Tensor

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: int | slice) -> Self:
        return type(self)(self.shape, self.classes[which], self.rows[which], self.answers[which])

    def parts(self) -> Sequence[Tensor]:
        """The rows of the examples, the queries and the unlabelled texts."""
        shape = self.shape
        sizes = [shape.ways * each for each in (shape.shots, shape.queries, shape.unlabelled)]
        return self.rows.split(sizes, -1)

    def compact(self) -> tuple[list[int], Self]:
        """The distinct rows in use, and these episodes with rows numbered by that list."""
        used, rows = self.rows.unique(return_inverse=True)
        return used.tolist(), replace(self, rows=rows)

    def pose(self, records: Encoded, names: Encoded, transductive: bool) -> tuple[Task, Encoded]:
        """The task and its queries. A transductive task also has them as unlabelled texts."""
        examples, queries, unlabelled = self.parts()
        if transductive:
            unlabelled = torch.cat([queries, unlabelled], -1)
        labels = torch.arange(self.shape.ways, device=records.vectors.device)
        task = Task.of(
            examples=records.take(examples),
            labels=labels.repeat_interleave(self.shape.shots),
            names=names,
            unlabelled=records.take(unlabelled),
        )
        return task, records.take(queries)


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
        """For each episode, as many texts of other classes as it has queries, if there are any."""
        labels, rows = np.repeat(np.arange(len(self._sizes)), self._sizes), []
        for number, own in zip(numbers, classes.numpy(), strict=True):
            if len(others := np.flatnonzero(~np.isin(labels, own))):
                chance = np.random.default_rng([self._seed, number, 1])
                rows += chance.choice(others, self.shape.ways * self.shape.queries).tolist()
        return rows

    def _episode(self, chance: Generator) -> tuple[Array, Array, Array]:
        shots, queries = self.shape.shots, self.shape.queries
        classes = self._classes(chance)
        drawn = np.stack(
            [
                self._starts[label] + self._order(label, chance)[: self.shape.texts_per_class]
                for label in classes
            ]
        )
        order = chance.permutation(len(classes) * queries)
        rows = (
            drawn[:, :shots].ravel(),
            drawn[:, shots : shots + queries].ravel()[order],
            chance.permutation(drawn[:, shots + queries :].ravel()),
        )
        return classes, np.concatenate(rows), order // queries

    def _classes(self, chance: Generator) -> Array:
        return chance.permutation(len(self._sizes))[: self.shape.ways]

    def _order(self, label: int, chance: Generator) -> Array:
        return chance.permutation(self._sizes[label])


class HardSampler(Sampler):
    """MASM's sampler for training: close classes meet, and far texts are preferred.

    The best of scores plus Gumbel noise is a draw from their softmax, and their order is a draw
    without replacement.
    """

    def __init__(
        self, sizes: Sequence[int], shape: Shape, seed: int, prototypes: Tensor, vectors: Tensor
    ) -> None:
        super().__init__(sizes, shape, seed)
        self._between = torch.cdist(prototypes, prototypes).numpy()
        self._remoteness = [
            (texts - prototype).norm(dim=1).numpy()
            for texts, prototype in zip(vectors.split(list(sizes)), prototypes, strict=True)
        ]

    def _classes(self, chance: Generator) -> Array:
        chosen = [chance.integers(len(self._sizes))]
        for noise in chance.gumbel(size=(self.shape.ways - 1, len(self._sizes))):
            scores = noise - self._between[chosen].mean(0)
            scores[chosen] = -np.inf
            chosen.append(scores.argmax())
        return np.array(chosen)

    def _order(self, label: int, chance: Generator) -> Array:
        scores = self._remoteness[label] + chance.gumbel(size=self._sizes[label])
        # Shuffled, or the examples would always be farther out than the queries.
        last = self.shape.texts_per_class - 1
        return chance.permutation(np.sort(np.argpartition(-scores, last)[: last + 1]))
