"""What the default method has fitted, and how it scores a record."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from masm_ray.episodes.task import Encoded
from masm_ray.methods.adaptive.self_training import KernelHead
from masm_ray.methods.adaptive.views import Views, blend
from masm_ray.methods.base import Scorer
from masm_ray.text.lexicon import Lexicon
from masm_ray.text.terms import Array


@dataclass(frozen=True)
class TermHead:
    """A linear head over TF-IDF. Only classifiers of format 1 have one."""

    lexicon: Lexicon
    weights: Array
    bias: Array

    def score(self, records: Encoded) -> Tensor:
        return torch.from_numpy(self.lexicon.project(records.texts, self.weights)[0] + self.bias)


@dataclass(frozen=True)
class AdaptiveScorer(Scorer):
    views: Views
    lsa_share: float
    class_axes: Tensor | None  # None if the space is not stretched
    head: KernelHead
    class_bias: Tensor | None = None  # from the classes' shares; None before format 3
    term_head: TermHead | None = None

    def embed(self, records: Encoded) -> Tensor:
        return blend(*self.views.transform(records), self.lsa_share)

    def score(self, records: Encoded) -> Tensor:
        scores = self.head.score(stretched(self.embed(records), self.class_axes))
        scores = scores if self.class_bias is None else scores + self.class_bias
        return scores + self.term_head.score(records) if self.term_head else scores


def class_axes_of(points: Tensor, labels: Tensor, strength: float) -> Tensor:
    """Columns that span the class means, and are longest where the means vary most."""
    means = labels.T @ points / labels.sum(0).clamp(min=1e-6)[:, None]
    _, lengths, axes = torch.linalg.svd(means, full_matrices=False)
    relative = lengths.square() / lengths.square().mean().clamp(min=1e-12)
    return (axes.T * ((1 + strength * relative) ** 0.25 - 1).sqrt()).contiguous()


def stretched(points: Tensor, axes: Tensor | None) -> Tensor:
    return points if axes is None else normalize(points + points @ axes @ axes.T)
