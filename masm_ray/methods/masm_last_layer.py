"""MASM with an inner loop that adapts only a square layer, added after the encoder.

Models and checkpoints that were saved as `masm` or `meta-sn` before model format 3 open as this
method. It is cheaper than `masm` and less accurate, since its steps cannot recover what the encoder
has dropped. As in Meta-SN, the loss divides distances by their mean.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot, pad

from masm_ray.episodes.task import Encoded, Task
from masm_ray.methods.base import BoundScorer, Method
from masm_ray.methods.parts.classes import class_sums
from masm_ray.methods.parts.distance import InverseTemperature, distances
from masm_ray.methods.parts.query_weights import example_weights


class MasmLastLayer(Method):
    default_encoder = "attention"
    default_settings: ClassVar[Mapping[str, Any]] = {
        "synonym_replacement": True,
        "hard_episodes": True,
    }
    uses_names = True

    def __init__(
        self,
        dimension: int,
        *,
        synonym_prototypes: bool = True,
        weighted_pairs: bool = True,
        inner_loop: bool = True,
        inner_steps: int = 12,
        inner_rate: float = 0.25,
        margin: float = 2.0,
        example_weight: float = 1.0,
    ) -> None:
        """In a prototype, each example weighs `example_weight` and the name 1."""
        super().__init__(dimension)
        self.synonym_prototypes = synonym_prototypes
        self.transductive = weighted_pairs and inner_loop
        self._steps, self._rate = inner_steps if inner_loop else 0, inner_rate
        self._margin, self._example_weight = margin, example_weight
        self.last_layer = nn.Parameter(torch.eye(dimension))
        self.sharpness = InverseTemperature()

    def adapt(self, task: Task) -> BoundScorer:
        names = task.names.vectors
        with torch.no_grad():
            change = self._inner_loop(task)
        layer = self.last_layer + change
        sums = class_sums(task.examples.vectors, task.labels, task.classes)
        prototypes = normalize(names, dim=-1) + self._example_weight * sums
        return self.scorer(layer=layer, prototypes=normalize(prototypes @ layer, dim=-1))

    def forward(self, records: Encoded, layer: Tensor, prototypes: Tensor) -> Tensor:
        points = normalize(records.vectors @ layer, dim=-1)
        return self.sharpness.forward(distances(points, prototypes))

    def _inner_loop(self, task: Task) -> Tensor:
        """What the steps add to the last layer, for each episode."""
        classes = torch.arange(task.classes, device=task.labels.device)
        inputs = torch.cat([task.examples.vectors, normalize(task.names.vectors, dim=-1)], -2)
        same = one_hot(torch.cat([task.labels, classes]), task.classes).float()
        weights = example_weights(task, self.transductive, self.last_layer)
        weights = pad(weights, (0, 0, 0, task.classes), value=1)
        layer = self.last_layer.expand(*inputs.shape[:-2], -1, -1)
        for _ in range(self._steps):
            points = (inputs @ layer).requires_grad_()
            with torch.enable_grad():
                apart = distances(points, points[..., -task.classes :, :])
                loss = contrastive_loss(apart, same, weights, self._margin)
            (slope,) = torch.autograd.grad(loss, points)
            layer = layer - self._rate / task.classes * inputs.mT @ slope
        return layer - self.last_layer


def contrastive_loss(apart: Tensor, same: Tensor, weights: Tensor, margin: float) -> Tensor:
    """`sum w [y d + (1 - y) max(0, margin - d)]`, with `d` relative to the episode's mean."""
    relative = apart / apart.mean((-2, -1), keepdim=True)
    return (weights * (same * relative + (1 - same) * (margin - relative).relu())).sum()


METHOD = MasmLastLayer
