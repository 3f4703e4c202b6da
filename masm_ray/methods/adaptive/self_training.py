"""Self-training: give the corpus pseudo-labels, refit the heads to them, and repeat."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from masm_ray.config import FitConfig
from masm_ray.methods.adaptive.heads import Prototypes, Ridge
from masm_ray.methods.parts.spread import spread_of

_FEW_AND_MANY_CLASSES = (15, 50)


@dataclass(frozen=True)
class KernelHead:
    """Scores that are linear in a point, and in its RBF kernel with each of some landmarks."""

    landmarks: Tensor
    gamma: float
    point_weights: Tensor
    landmark_weights: Tensor

    def score(self, points: Tensor) -> Tensor:
        by_kernel = _kernel(points, self.landmarks, self.gamma) @ self.landmark_weights
        return points @ self.point_weights + by_kernel


@dataclass(frozen=True)
class SelfTraining:
    """`members` weighs each labelled row in each class: the examples, then one name a class."""

    members: Tensor
    pseudo_labels: Callable[[Tensor], Tensor]  # for the corpus's rows, from every row's scores
    config: FitConfig

    def run(self, points: Tensor, scores: Tensor, rounds: int) -> tuple[KernelHead, Tensor]:
        """The head, and each point's leave-one-out scores. `scores` give the first labels."""
        config, gamma = self.config, self._between(self.config.kernel_gamma)
        order = torch.randperm(len(points), generator=torch.Generator().manual_seed(0))
        order = order[(order >= len(self.members)).argsort(stable=True)]  # labelled rows first
        landmarks = points[order[: round(self._between(config.landmarks))]]
        # Nyström features: their dot products approximate the kernel.
        whitening = _whitening(_kernel(landmarks, landmarks, gamma))
        by_kernel = _kernel(points, landmarks, gamma) @ whitening
        features = torch.cat([(scale := self._between(config.linear_scale)) * points, by_kernel], 1)
        # However large the corpus is, it must not outweigh what was labelled. The prototypes need
        # more thinning than the ridge, or stray records would move those of the rare classes.
        most = config.max_corpus_weight * float(self.members.sum()) / len(points)
        corpus_weight = self._between(config.ridge_corpus_weight)
        thinning = min(most / corpus_weight, 1)
        penalty = self._between(config.ridge_penalty)
        ridge = Ridge(features, self.members, thinning * corpus_weight, penalty, self._balance())
        prototypes = Prototypes(points, self.members, config.prototype_corpus_weight)
        for _ in range(rounds):
            labels = self.pseudo_labels(scores)
            by_ridge = ridge.fit(labels).with_spread(1.0)
            by_means = prototypes.fit(thinning**2 * labels).with_spread(
                self._between(config.prototype_weight)
            )
            scores = by_ridge.held_out + by_means.held_out
        spread, linear = spread_of(scores), points.shape[1]
        point_weights = (scale * by_ridge.weights[:linear] + by_means.weights) / spread
        landmark_weights = whitening @ by_ridge.weights[linear:] / spread
        return KernelHead(landmarks, gamma, point_weights, landmark_weights), scores / spread

    def _balance(self) -> float:
        """Among many classes, the small ones would lose their records to chance in each round."""
        classes = math.log(self.members.shape[1])
        return float(np.interp(classes, np.log(_FEW_AND_MANY_CLASSES), self.config.class_balances))

    def _between(self, setting: tuple[float, float]) -> float:
        """A setting's value for this many examples: many can pin down a finer boundary than few."""
        classes, (few, many) = self.members.shape[1], self.config.few_and_many
        examples_per_class = float(self.members[:-classes].sum()) / classes
        progress = min(math.log(max(examples_per_class / few, 1), many / few), 1)
        return float(setting[0] * (setting[1] / setting[0]) ** progress)


def _kernel(points: Tensor, landmarks: Tensor, gamma: float) -> Tensor:
    return (gamma * (points @ landmarks.T - 1)).exp()


def _whitening(gram: Tensor) -> Tensor:
    identity = torch.eye(len(gram), dtype=torch.float64)
    factor = torch.linalg.cholesky(gram + 1e-3 * identity).T
    inverse: Tensor = torch.linalg.solve_triangular(factor, identity, upper=True)
    return inverse.float()
