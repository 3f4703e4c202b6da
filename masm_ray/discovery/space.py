"""The space that records are grouped in: the teacher's two views, fitted to the sample alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from masm_ray.config import FitConfig
from masm_ray.episodes.task import Encoded
from masm_ray.methods.adaptive.views import Views, blend
from masm_ray.text.terms import raw_bytes

# No labels show which view is better. Short records share few words, and long ones overflow the
# encoder, so the median record's size in bytes decides.
_SIZES, _LSA_SHARES = (50, 800, 1_600), (0.35, 0.7, 0.85)


@dataclass(frozen=True)
class Space:
    views: Views
    lsa_share: float

    @classmethod
    def fit(cls, records: Encoded) -> Self:
        config = FitConfig()
        # The centre is a little short of the mean, or a lone record would be the zero vector.
        weights = torch.full((len(records),), 1 / (len(records) + 1))
        size = np.median(np.diff(raw_bytes(records.texts)[1]))
        share = np.interp(np.log1p(size), np.log1p(_SIZES), _LSA_SHARES)
        return cls(Views.of_corpus(records, weights, config.lsa_terms, config), float(share))

    def embed(self, records: Encoded, are_names: bool = False) -> Tensor:
        """Points of length at most 1."""
        views = self.views.transform(records, slice(None) if are_names else None)
        return blend(*views, self.lsa_share)
