"""What a task's examples say about how far to rely on the class names, and on each view."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from masm_ray.methods.parts.spread import spread_of

_SHARES = torch.linspace(0.1, 0.9, 9)
_INVERSE_TEMPERATURES = (5, 7, 10, 14, 20, 28, 40)
# Examples of a class resemble each other, so their evidence counts for less than it seems.
_DISCOUNT = 1.5
_NAMES_PRIOR_LOG_ODDS = 3


def name_reliability(examples: Tensor, members: Tensor, names: Tensor) -> float:
    """The posterior probability that the names say anything. Codes such as `B7` do not."""
    if not len(examples):
        return 1.0
    scores = examples @ names.T
    log_likelihood = -cross_entropy(scores / spread_of(scores), members, reduction="sum")
    if_random = -members.sum() * torch.tensor(len(names)).log()
    return float((log_likelihood - if_random + _NAMES_PRIOR_LOG_ODDS).sigmoid())


def lsa_share_of(views: tuple[Tensor, Tensor], members: Tensor) -> float:
    """The posterior mean of the second view's share, by leave-one-out nearest prototypes.

    `members` weighs each row in each class: first the examples, then one name a class.
    """
    own = members[: -members.shape[1]]
    dots, squared_norms = [], []
    for view in views:
        prototypes, examples = members.T @ view, view[: len(own)]
        dot, self_dot = examples @ prototypes.T, examples.square().sum(1, keepdim=True)
        dots.append(dot - own * self_dot)
        squared_norms.append(prototypes.square().sum(1) + own * (own * self_dot - 2 * dot))

    def log_likelihood(share: Tensor) -> Tensor:
        norms = torch.lerp(squared_norms[0], squared_norms[1], share).clamp(min=1e-4).sqrt()
        cosines = torch.lerp(dots[0], dots[1], share) / norms
        losses = [cross_entropy(cosines * t, own, reduction="sum") for t in _INVERSE_TEMPERATURES]
        return -torch.stack(losses).min()

    evidence = torch.stack([log_likelihood(share) for share in _SHARES])
    return float((evidence / _DISCOUNT).softmax(0) @ _SHARES)
