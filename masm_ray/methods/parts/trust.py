"""How far one task's examples say to trust class names, and wording against meaning."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

_SHARES = torch.linspace(0.1, 0.9, 9)
_SHARPNESS = (5, 7, 10, 14, 20, 28, 40)
# Examples of a class resemble each other, so their evidence counts for less than it seems.
_DISCOUNT = 1.5
_NAMES_PRIOR_LOG_ODDS = 3


def spread_of(scores: Tensor) -> Tensor:
    """How far a class's score typically lies from its record's mean score."""
    return (scores - scores.mean(1, keepdim=True)).square().mean().sqrt().clamp(min=1e-6)


def trust_in_names(examples: Tensor, members: Tensor, names: Tensor) -> float:
    """From 0 to 1: the chance that names say anything. Codes such as `B7` do not."""
    if not len(examples):
        return 1.0
    scores = examples @ names.T
    log_likelihood = -cross_entropy(scores / spread_of(scores), members, reduction="sum")
    by_chance = -len(examples) * torch.tensor(len(names)).log()
    return float((log_likelihood - by_chance + _NAMES_PRIOR_LOG_ODDS).sigmoid())


def share_of_wording(views: tuple[Tensor, Tensor], members: Tensor) -> float:
    """The posterior mean of the second view's share, by leave-one-out nearest prototypes.

    `members` weighs each row in each class: first the examples, then one name a class.
    """
    own = members[: -members.shape[1]]
    dots, squared_norms = [], []
    for view in views:
        prototypes, examples = members.T @ view, view[: len(own)]
        dot, self_dot = examples @ prototypes.T, examples.square().sum(1, keepdim=True)
        dots.append(dot - own * self_dot)
        squared_norms.append(prototypes.square().sum(1) + own * (self_dot - 2 * dot))

    def log_likelihood(share: Tensor) -> Tensor:
        norms = torch.lerp(squared_norms[0], squared_norms[1], share).clamp(min=1e-4).sqrt()
        cosines = torch.lerp(dots[0], dots[1], share) / norms
        losses = [cross_entropy(cosines * sharp, own, reduction="sum") for sharp in _SHARPNESS]
        return -torch.stack(losses).min()

    evidence = torch.stack([log_likelihood(share) for share in _SHARES])
    return float((evidence / _DISCOUNT).softmax(0) @ _SHARES)
