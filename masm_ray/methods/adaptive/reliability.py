"""What a task's examples say about how far to rely on the class names, and on each view."""

from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from masm_ray.methods.parts.spread import spread_of

_SHARES = torch.linspace(0.1, 0.9, 9)
INVERSE_TEMPERATURES = (5, 7, 10, 14, 20, 28, 40)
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
    examples = torch.arange(len(members) - members.shape[1])
    first, second = (LeftOut.of(view, members, examples) for view in views)
    evidence = torch.stack(
        [log_likelihood(first.mixed(second, s).cosines(), members[examples]) for s in _SHARES]
    )
    return float((evidence / _DISCOUNT).softmax(0) @ _SHARES)


class LeftOut(NamedTuple):
    """Some rows against each class's prototype, from which the row's own part is removed."""

    dots: Tensor
    squared_norms: Tensor

    @classmethod
    def of(cls, points: Tensor, members: Tensor, rows: Tensor) -> Self:
        prototypes, some, own = members.T @ points, points[rows], members[rows]
        dots, self_dots = some @ prototypes.T, some.square().sum(1, keepdim=True)
        squared_norms = prototypes.square().sum(1) + own * (own * self_dots - 2 * dots)
        return cls(dots - own * self_dots, squared_norms)

    def mixed(self, other: Self, share: Tensor) -> Self:
        return type(self)(*(torch.lerp(a, b, share) for a, b in zip(self, other, strict=True)))

    def cosines(self) -> Tensor:
        return self.dots / self.squared_norms.clamp(min=1e-4).sqrt()


def log_likelihood(cosines: Tensor, memberships: Tensor) -> Tensor:
    """Of the labels, at the temperature that suits them best."""
    losses = (
        cross_entropy(cosines * t, memberships, reduction="sum") for t in INVERSE_TEMPERATURES
    )
    return -torch.stack(list(losses)).min()
