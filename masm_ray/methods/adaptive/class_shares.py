"""How common each class is in the corpus, estimated without labels."""

import torch
from torch import Tensor

from masm_ray.config import FitConfig
from masm_ray.methods.parts.spread import spread_of

_EM_STEPS = 30
_INVERSE_TEMPERATURE = 1.5
# Every class keeps this part of an even share, since one that is absent today may come tomorrow.
_EVEN_PART = 0.2


def log_prior(scores: Tensor, config: FitConfig) -> Tensor:
    """What each class's share adds to its scores, in units of their spread.

    `scores` are for the corpus, from a classifier that takes all classes to be equally common. The
    shares are their maximum-likelihood estimate, by EM (Saerens et al., 2002). A few examples make
    some classes a little too attractive, and EM mistakes that for a share. So the estimate counts
    only as far as it explains the corpus much better than even shares do.
    """
    classes = scores.shape[1]
    likelihoods = (_INVERSE_TEMPERATURE * scores / spread_of(scores)).softmax(1)
    shares = torch.full((classes,), 1 / classes)
    for _ in range(_EM_STEPS):
        shares = shares * (likelihoods / (likelihoods @ shares)[:, None]).mean(0)
    # Even on balanced records, fitting the shares gains half a nat for each of them.
    gain = (classes * likelihoods @ shares).log().mean() - (classes - 1) / (2 * len(scores))
    odds = (gain.clamp(min=0) / config.skew_threshold) ** 4
    logs = ((1 - _EVEN_PART) * shares + _EVEN_PART / classes).log()
    return odds / (1 + odds) * (logs - logs.mean()) / _INVERSE_TEMPERATURE
