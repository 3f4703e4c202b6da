"""Which features tell a class from the rest, as in HATT (Gao et al., 2019)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

_MOST_EXAMPLES = 64


class DimensionAttention(nn.Module):
    """From (..., examples, features) to a weight for each feature: 1 -> 32 -> 64 -> 1 channels.

    HATT's (K, 1) kernels tie it to one K and to the examples' order. Here a kernel has one tap
    for the example itself and one shared by all of them, so it takes any number in any order.
    """

    def __init__(self, dimension: int, dropout: float) -> None:
        super().__init__()
        self._magnify = dimension**0.5  # features of a vector of length 1 are small
        self._dropout = dropout
        self.own = nn.ModuleList([nn.Linear(1, 32), nn.Linear(32, 64)])
        self.shared = nn.ModuleList([nn.Linear(1, 32, bias=False), nn.Linear(32, 64, bias=False)])
        self.collapse = nn.Linear(64, 1)
        nn.init.ones_(self.collapse.bias)  # start near plain Euclidean distance

    def forward(self, examples: Tensor) -> Tensor:
        image = (examples * self._magnify).unsqueeze(-1)
        for own, shared in zip(self.own, self.shared, strict=True):
            image = (own(image) + shared(image.mean(-3, keepdim=True))).relu_()
        # One mask for the whole step, so that it does not depend on how workers share the step.
        mask = dropout(torch.ones(image.shape[-2:]), self._dropout, self.training).to(image)
        weights: Tensor = self.collapse(image.mean(-3) * mask).squeeze(-1).relu()
        return weights


def most_typical(examples: Tensor) -> Tensor:
    """At most 64 of a class's examples, those nearest its mean, to bound attention's memory."""
    if examples.shape[-2] <= _MOST_EXAMPLES:
        return examples
    offsets = (examples - examples.mean(-2, keepdim=True)).norm(dim=-1, keepdim=True)
    return torch.take_along_dim(examples, (-offsets).topk(_MOST_EXAMPLES, -2).indices, -2)
