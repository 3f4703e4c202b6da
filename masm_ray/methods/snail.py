"""SNAIL (Mishra et al., 2018): causal convolutions and attention read (text, label) pairs.

The query comes last, without a label. As no step sees a later one, the examples' states are the
same for every query, and are computed once. The blocks are narrower than the paper's, the texts are
centred on the examples, and attention starts by matching texts, which shortens training.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from masm_ray.episodes.task import Encoded
from masm_ray.methods.parts.labelled_nodes import ReadsLabels

_DILATIONS, _FILTERS, _VALUES = (1, 2, 4, 8, 16, 32), 16, 32


class _Convolution(nn.Module):
    """A gated convolution of width 2, whose output is added as further features."""

    def __init__(self, inputs: int, dilation: int) -> None:
        super().__init__()
        self._dilation, self.outputs = dilation, inputs + _FILTERS
        self.now, self.before = (nn.Linear(inputs, 2 * _FILTERS, bias) for bias in (True, False))

    def forward(self, steps: Tensor, count: int) -> Tensor:
        """The first `count` steps are the examples. Each of the rest stands right after them."""
        earlier = pad(self.before(steps[..., :count, :]), (0, 0, self._dilation, 0))
        places = torch.arange(steps.shape[-2], device=steps.device).clamp(max=count)
        signal, gate = (self.now(steps) + earlier[..., places, :]).chunk(2, -1)
        return torch.cat([steps, signal.tanh() * gate.sigmoid()], -1)


class _Attention(nn.Module):
    def __init__(self, inputs: int, text: int, ways: int) -> None:
        super().__init__()
        self.outputs = inputs + ways + _VALUES
        self.query, self.key = (nn.Linear(inputs, text, bias=False) for _ in "qk")
        self.value = nn.Linear(inputs, ways + _VALUES)
        for layer in (self.query, self.key):
            nn.init.eye_(layer.weight).data.mul_(2)
        self.value.weight.data[:ways, text : text + ways] += torch.eye(ways)

    def forward(self, steps: Tensor, count: int) -> Tensor:
        examples = steps[..., :count, :]
        affinity = self.query(steps) @ self.key(examples).mT
        later = torch.ones_like(affinity, dtype=torch.bool).triu(1)
        read = affinity.masked_fill(later, -torch.inf).softmax(-1) @ self.value(examples)
        return torch.cat([steps, read], -1)


class Snail(ReadsLabels):
    def __init__(self, dimension: int, *, ways: int = 5) -> None:
        super().__init__(dimension, ways)
        self.blocks, width = nn.ModuleList(), dimension + ways
        for dilation in (None, *_DILATIONS, None, *_DILATIONS, None):
            block = (
                _Convolution(width, dilation) if dilation else _Attention(width, dimension, ways)
            )
            self.blocks.append(block)
            width = block.outputs
        self.output = nn.Linear(width, ways)
        self.output.weight.data[:, -ways - _VALUES : -_VALUES] += 5 * torch.eye(ways)

    def forward(self, records: Encoded, nodes: Tensor, centre: Tensor, classes: Tensor) -> Tensor:
        count = nodes.shape[-2]
        steps = torch.cat([nodes, self.unlabelled_nodes(records, centre, 0)], -2)
        for block in self.blocks:
            steps = block(steps, count)
        logits: Tensor = self.output(steps[..., count:, :])
        return logits[..., : int(classes)]


METHOD = Snail
