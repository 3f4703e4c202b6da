"""`proto`, `mapn` and `masm` as they are usually written: padded texts, one episode at a time.

They are the peers in `benchmarks.episodes`, with the product's sizes and settings. They are spared
tokenising, sampling, and the weighing of synonyms, which the product's timings include.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import conv1d, normalize, pad

from masm_ray.encoders.word_networks import position_codes
from masm_ray.methods.masm import contrastive_loss
from masm_ray.methods.parts.dimension_attention import DimensionAttention


def _pooled(convolution: Any, words: Tensor, ids: Tensor) -> Tensor:
    responses = convolution(pad(words.mT, (0, convolution.kernel_size[0] - 1)))
    pooled: Tensor = responses.masked_fill(ids[:, None] == 0, 0).amax(2).relu()
    return pooled


class PlainProto(nn.Module):
    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.table = table.float()
        self.convolution = nn.Conv1d(table.shape[1], 230, 3)

    def weigh(self, support: Tensor) -> Tensor | float:
        return 1.0

    def forward(self, ids: Tensor, ways: int, shots: int, names: Tensor, weights: Tensor) -> Tensor:
        vectors = normalize(_pooled(self.convolution, self.table[ids], ids))
        support, queries = vectors[: ways * shots].view(ways, shots, -1), vectors[ways * shots :]
        return -10 * (self.weigh(support) * (support.mean(1) - queries[:, None]) ** 2).sum(2)


class PlainMapn(PlainProto):
    def __init__(self, table: Tensor) -> None:
        super().__init__(table)
        self.project = nn.Linear(230, 3 * 230, bias=False)
        self.dimensions = DimensionAttention(230, 0.1)

    def weigh(self, support: Tensor) -> Tensor:
        query, key, value = self.project(support).chunk(3, -1)
        return self.dimensions.forward((query @ key.mT / 230**0.5).softmax(-1) @ value)


class PlainMasm(nn.Module):
    def __init__(self, table: Tensor, inner_steps: int) -> None:
        super().__init__()
        width = table.shape[1]
        self.table, self.inner_steps = table.float(), inner_steps
        self.codes = 0.01 * position_codes(100_000, width)
        self.probes = nn.Linear(width, 4, bias=False)
        self.project = nn.Linear(width, width, bias=False)
        filters = [torch.randn(16, width, window) / width**0.5 for window in (2, 3, 4)]
        self.siamese = nn.ParameterList([*filters, torch.randn(48, 64) / 8])

    def encode(self, ids: Tensor) -> Tensor:
        placed = self.table[ids] + self.codes[: ids.shape[1]]
        attention = self.probes(placed).masked_fill(ids[..., None] == 0, -1e9).softmax(1)
        return normalize(self.project(attention.mT @ placed).flatten(1))

    def forward(self, ids: Tensor, ways: int, shots: int, names: Tensor, weights: Tensor) -> Tensor:
        vectors = self.encode(ids)
        support, queries = vectors[: ways * shots], vectors[ways * shots :]
        known = torch.cat([support, normalize(weights @ self.encode(names))])
        same = torch.cat([torch.eye(ways).repeat_interleave(shots, 0), torch.eye(ways)])
        nearness = -torch.cdist(support, queries).detach().mean(1).view(ways, shots)
        pair_weights = pad(nearness.softmax(1).flatten(), (0, ways), value=1)[:, None] / (2 * ways)

        def distances(texts: Tensor, network: list[Tensor]) -> Tensor:
            """From each text to each prototype. The examples and names come first."""
            heads = texts.view(len(texts), 4, -1).mT
            features = torch.cat([conv1d(heads, each).amax(2) for each in network[:-1]], 1)
            features = normalize(features - features.mean(1, keepdim=True))
            points = normalize((features - features[: len(known)].mean(0)) @ network[-1])
            return torch.cdist(points, same.T @ points[: len(known)] / (shots + 1))

        network = [each.detach() for each in self.siamese]
        with torch.enable_grad():
            for _ in range(self.inner_steps):
                apart = distances(known.detach(), [each.requires_grad_() for each in network])
                loss = contrastive_loss(apart, same, pair_weights, 2.0)
                slopes = torch.autograd.grad(loss, network)
                network = [(a - b).detach() for a, b in zip(network, slopes, strict=True)]
        network = [a + (b - a).detach() for a, b in zip(self.siamese, network, strict=True)]
        return -10 * distances(torch.cat([known, queries]), network)[len(known) :]
