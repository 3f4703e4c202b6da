"""Two views of a text: what the encoder makes of it, and which of the corpus's topics it uses."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from masm_ray.episodes.task import Encoded
from masm_ray.methods.base import State
from masm_ray.text.lexicon import Lexicon

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_TERMS, _MOST_WEIGHTS = 50_000, 15_000_000
_TOPICS = 256
_POWER_ITERATIONS = 3
# The mean of a few texts is a poor centre, so it is pulled towards zero as by this many more.
_CENTRE_PRIOR = 50
# Below this share of known terms, a text's wording counts for less.
_FAMILIAR_ENOUGH = 0.5


def fit_views(corpus: Encoded, classes: int) -> State:
    lexicon = Lexicon.fit(corpus.texts, min(_MOST_TERMS, _MOST_WEIGHTS // classes))
    weighted = lexicon.vectors(corpus.texts)
    topics = _principal_axes(weighted, _TOPICS)
    count = len(corpus) + _CENTRE_PRIOR
    return {
        "meaning_centre": corpus.vectors.sum(0) / count,
        "wording_centre": torch.from_numpy(weighted.sum(0) / count).float() @ topics,
        "topics": topics,
        **{name: torch.from_numpy(array) for name, array in lexicon.arrays().items()},
    }


def lexicon_of(state: State, rarity: str = "term_rarity") -> Lexicon:
    return Lexicon(state["term_slots"].numpy(), state[rarity].numpy())


def two_views(state: State, records: Encoded, names: slice | None = None) -> tuple[Tensor, Tensor]:
    """The centred sentence vector and the centred latent semantic vector, of length at most 1.

    The rows in `names` are centred on their own mean: short titles are all unlike records.
    """
    topics, familiar = lexicon_of(state).project(records.texts, state["topics"].numpy())
    meaning = records.vectors - state["meaning_centre"]
    wording = torch.from_numpy(topics) - state["wording_centre"]
    for view in (meaning, wording) if names else ():
        view[names] = less_their_mean(view[names])
    weight = (torch.from_numpy(familiar).nan_to_num() / _FAMILIAR_ENOUGH).clamp(max=1)
    return normalize(meaning), normalize(wording, eps=1e-4) * weight[:, None]


def less_their_mean(names: Tensor) -> Tensor:
    return names - names.sum(-2, keepdim=True) / (names.shape[-2] + 1)


def _principal_axes(rows: "csr_array", rank: int) -> Tensor:
    """A randomised SVD of the centred rows that never makes them dense."""
    if len(rows.data) == 0:
        return torch.zeros(rows.shape[1], 1)

    def spread(weights: Tensor) -> Tensor:
        return torch.from_numpy(rows.T @ (weights - weights.mean(0)).numpy())

    def gather(axes: Tensor) -> Tensor:
        projected = torch.from_numpy(rows @ axes.numpy())
        return projected - projected.mean(0)

    shape = (rows.shape[0], min(rank + 32, rows.shape[0]))
    basis = torch.from_numpy(np.random.default_rng(0).standard_normal(shape, np.float32))
    for _ in range(_POWER_ITERATIONS):
        basis = torch.linalg.qr(gather(spread(basis))).Q
    axes = spread(basis)
    variances, rotation = torch.linalg.eigh((axes.T @ axes).double())
    kept = (variances > 1e-4).nonzero()[-rank:, 0]
    return (axes @ (rotation[:, kept] / variances[kept].sqrt()).float()).contiguous()
