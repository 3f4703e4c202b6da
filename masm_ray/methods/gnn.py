"""Graph networks (Garcia and Bruna, 2018): learned edges spread labels from examples to a query.

Each query has a graph of its own with the examples. An edge is a perceptron over the absolute
difference of two nodes. It has one hidden layer rather than the paper's four, and no batch norm,
which would let queries see each other. It starts near an L1 distance, which shortens training.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from masm_ray.episodes.task import Encoded
from masm_ray.methods.parts.labelled_nodes import ReadsLabels
from masm_ray.methods.parts.memory import in_parts

_EDGE_FEATURES, _NEW_FEATURES, _LAYERS = 32, 24, 2


class _GraphLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int, text: int) -> None:
        super().__init__()
        self.compare = nn.Linear(inputs, _EDGE_FEATURES)
        self.compare.weight.data[:, :text] += 1 / text**0.5
        self.edge = nn.Parameter(torch.full((_EDGE_FEATURES,), -15 / _EDGE_FEATURES))
        self.own, self.neighbours = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs, False)

    def edges(self, nodes: Tensor, first: int = 0) -> Tensor:
        """From each node, starting at `first`, to the others. Each row adds up to 1."""
        differences = (nodes[..., first:, None, :] - nodes[..., None, :, :]).abs()
        strengths = leaky_relu(self.compare(differences)) @ self.edge
        loops = torch.eye(nodes.shape[-2], dtype=torch.bool, device=nodes.device)[first:]
        return strengths.masked_fill(loops, -torch.inf).softmax(-1)

    def forward(self, nodes: Tensor, first: int = 0) -> Tensor:
        gathered = self.edges(nodes, first) @ self.neighbours(nodes)
        features: Tensor = self.own(nodes[..., first:, :]) + gathered
        return features


class Gnn(ReadsLabels):
    default_settings: ClassVar = {"filters": 64}

    def __init__(self, dimension: int, *, ways: int = 5) -> None:
        super().__init__(dimension, ways)
        widths = [dimension + ways + layer * _NEW_FEATURES for layer in range(_LAYERS + 1)]
        self.layers = nn.ModuleList(_GraphLayer(w, _NEW_FEATURES, dimension) for w in widths[:-1])
        self.output = _GraphLayer(widths[-1], ways, dimension)
        self.output.neighbours.weight.data[:, dimension : dimension + ways] += 5 * torch.eye(ways)

    def forward(self, records: Encoded, nodes: Tensor, centre: Tensor, classes: Tensor) -> Tensor:
        examples, count = nodes.unsqueeze(-3), int(classes)

        def logits(queries: Tensor) -> Tensor:
            nodes = torch.cat(
                [examples.expand(*queries.shape[:-1], -1, -1), queries[..., None, :]], -2
            )
            for layer in self.layers:
                nodes = torch.cat([nodes, leaky_relu(layer(nodes))], -1)
            return self.output.forward(nodes, first=-1)[..., 0, :count]

        queries = self.unlabelled_nodes(records, centre, 1 / count)
        return in_parts(logits, queries, examples.numel() * examples.shape[-2])


METHOD = Gnn
