"""A ridge regression to one-hot labels, solved in closed form (Bertinetto et al., 2019)."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot


def ridge(rows: Tensor, labels: Tensor, classes: int, penalty: Tensor | float) -> Tensor:
    """The weights, from whichever of the two equivalent systems is smaller."""
    targets = one_hot(labels, classes).to(rows).expand(*rows.shape[:-1], -1)
    few = rows.shape[-2] < rows.shape[-1]
    gram = rows @ rows.mT if few else rows.mT @ rows
    gram = gram + penalty * torch.eye(gram.shape[-1], device=rows.device)
    solved: Tensor = torch.linalg.solve(gram, targets if few else rows.mT @ targets)
    return rows.mT @ solved if few else solved


class RidgeHead(nn.Module):
    """The penalty and the logits' scale are learned. A shift of all logits would change nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.log_penalty = nn.Parameter(torch.tensor(0.0))
        self.log_scale = nn.Parameter(torch.tensor(math.log(10)))

    def forward(self, rows: Tensor, labels: Tensor, classes: int) -> Tensor:
        return self.log_scale.exp() * ridge(rows, labels, classes, self.log_penalty.exp())
