"""Two views of a text: the encoder's dense vector, and latent semantic analysis (LSA) of TF-IDF."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from masm_ray.config import FitConfig
from masm_ray.episodes.task import Encoded, Task
from masm_ray.records import Origin
from masm_ray.text.lexicon import Lexicon

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MAX_TERMS_TIMES_CLASSES = 15_000_000
_POWER_ITERATIONS = 3


@dataclass(frozen=True)
class Views:
    lexicon: Lexicon
    lsa_axes: Tensor  # (terms, dimensions)
    dense_centre: Tensor
    lsa_centre: Tensor
    full_coverage: float  # below this vocabulary coverage, the LSA view counts for less

    @classmethod
    def fit(cls, task: Task, config: FitConfig) -> Self:
        corpus = task.all_texts()
        terms = min(config.lsa_terms, _MAX_TERMS_TIMES_CLASSES // task.classes)
        return cls.of_corpus(corpus, _centre_weights(len(corpus), task, config), terms, config)

    @classmethod
    def of_corpus(cls, corpus: Encoded, weights: Tensor, terms: int, config: FitConfig) -> Self:
        """With at most so many `terms`. `weights` are each text's part in the centre."""
        lexicon = Lexicon.fit(corpus.texts, terms)
        tf_idf = lexicon.vectors(corpus.texts)
        axes = _principal_axes(tf_idf, config.lsa_dimensions)
        lsa_centre = torch.from_numpy(tf_idf.T @ weights.numpy()) @ axes
        return cls(lexicon, axes, weights @ corpus.vectors, lsa_centre, config.lsa_full_coverage)

    def transform(self, records: Encoded, names: slice | None = None) -> tuple[Tensor, Tensor]:
        """The dense and the LSA vectors, centred, and of length at most 1.

        The rows in `names` are centred on their own mean: short titles are all unlike records.
        """
        projected, coverage = self.lexicon.project(records.texts, self.lsa_axes.numpy())
        dense = records.vectors - self.dense_centre
        lsa = torch.from_numpy(projected) - self.lsa_centre
        for view in (dense, lsa) if names else ():
            view[names] = less_their_mean(view[names])
        weight = (torch.from_numpy(coverage).nan_to_num() / self.full_coverage).clamp(max=1)
        return normalize(dense), normalize(lsa, eps=1e-4) * weight[:, None]


def blend(dense: Tensor, lsa: Tensor, lsa_share: float) -> Tensor:
    """Vectors whose dot products are a weighted mean of those of the two views."""
    return torch.cat([dense * (1 - lsa_share) ** 0.5, lsa * lsa_share**0.5], 1)


def less_their_mean(names: Tensor) -> Tensor:
    return names - names.sum(-2, keepdim=True) / (names.shape[-2] + 1)


def _centre_weights(texts: int, task: Task, config: FitConfig) -> Tensor:
    """Each text's part in the centre, which lies amid the classes however common each one is.

    The corpus's own mean would turn a class that dominates it into the zero vector, so it counts
    only as a few more examples. The mean of a few texts is shrunk towards zero. Invented texts
    are no guide, since they all differ from real ones in the same way.
    """
    weights = torch.full((texts,), config.centre_corpus_weight / (texts + config.centre_shrinkage))
    real = (~task.is_from(Origin.INVENTED)).nonzero()[:, 0]
    memberships = task.memberships[real]
    even = (memberships / memberships.sum(0).clamp(min=1e-6)).sum(1)
    weights[real] += even * len(even) / even.sum()
    return weights / (len(even) + config.centre_corpus_weight)


def _principal_axes(rows: csr_array, rank: int) -> Tensor:
    """A randomised SVD of the centred rows. scikit-learn's cannot centre a sparse matrix."""
    if len(rows.data) == 0:
        return torch.zeros(rows.shape[1], 1)

    def to_terms(weights: Tensor) -> Tensor:
        return torch.from_numpy(rows.T @ (weights - weights.mean(0)).numpy())

    def to_texts(axes: Tensor) -> Tensor:
        projected = torch.from_numpy(rows @ axes.numpy())
        return projected - projected.mean(0)

    shape = (rows.shape[0], min(rank + 32, rows.shape[0]))
    basis = torch.from_numpy(np.random.default_rng(0).standard_normal(shape, np.float32))
    for _ in range(_POWER_ITERATIONS):
        basis = torch.linalg.qr(to_texts(to_terms(basis))).Q
    axes = to_terms(basis)
    variances, rotation = torch.linalg.eigh((axes.T @ axes).double())
    kept = (variances > 1e-4).nonzero()[-rank:, 0]
    return (axes @ (rotation[:, kept] / variances[kept].sqrt()).float()).contiguous()
