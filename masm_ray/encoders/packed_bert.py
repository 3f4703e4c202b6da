"""BERT's forward pass over sequences laid end to end, with no padding between them."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

# Each new matrix shape makes oneDNN compile and keep a kernel, so row counts are rounded up.
_ROW_MULTIPLE = 64

# Where each of our tensors comes from in a Hugging Face checkpoint.
_EMBEDDING_SOURCES = {
    "words.weight": "embeddings.word_embeddings.weight",
    "norm.weight": "embeddings.LayerNorm.weight",
    "norm.bias": "embeddings.LayerNorm.bias",
}
_LAYER_SOURCES = {
    "project": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "mix": ("attention.output.dense",),
    "mix_norm": ("attention.output.LayerNorm",),
    "widen": ("intermediate.dense",),
    "narrow": ("output.dense",),
    "narrow_norm": ("output.LayerNorm",),
}


class _Layer(nn.Module):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        width, inner = config["hidden_size"], config["intermediate_size"]
        self.heads = config["num_attention_heads"]
        self.project = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.mix_norm = nn.LayerNorm(width, config["layer_norm_eps"])
        self.widen = nn.Linear(width, inner)
        self.narrow = nn.Linear(inner, width)
        self.narrow_norm = nn.LayerNorm(width, config["layer_norm_eps"])

    def forward(self, states: Tensor, runs: list[tuple[int, int]]) -> Tensor:
        """`runs` gives (sequences, their length) for each stretch of equally long sequences."""
        stretches = self.project(states).split([count * length for count, length in runs])
        attended = []
        for stretch, (count, length) in zip(stretches, runs, strict=True):
            query, key, value = stretch.view(count, length, 3, self.heads, -1).permute(
                2, 0, 3, 1, 4
            )
            heads = functional.scaled_dot_product_attention(query, key, value)
            attended.append(heads.transpose(1, 2).reshape(count * length, -1))
        states = self.mix_norm(self.mix(torch.cat(attended)) + states)
        return self.narrow_norm(self.narrow(functional.gelu(self.widen(states))) + states)


class PackedBert(nn.Module):
    """Gives what `transformers.BertModel` and mean pooling give, and imports in a tenth the time.

    No work is spent on padding, and no sequence's result depends on its neighbours' lengths.
    There is no dropout, so a training step is the same on any worker.
    """

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        with torch.device("meta"):
            self.norm = nn.LayerNorm(config["hidden_size"], config["layer_norm_eps"])
            self.layers = nn.ModuleList(_Layer(config) for _ in range(config["num_hidden_layers"]))
        # Frozen: a few thousand texts touch few rows, and the table is most of the weights.
        self.words = nn.Embedding.from_pretrained(weights["words.weight"])
        self.places = nn.Embedding.from_pretrained(weights["places.weight"])
        self.load_state_dict(weights, assign=True)
        self.compute_in(torch.float32)

    def compute_in(self, precision: torch.dtype) -> None:
        self.layers.to(precision)
        self.norm.float()

    def forward(self, sequences: Sequence[NDArray[np.int32]]) -> Tensor:
        """The mean state of each sequence of token ids. Equal lengths should be neighbours."""
        device = self.words.weight.device
        lengths = [len(sequence) for sequence in sequences]
        tokens = sum(lengths)
        runs = [(len(list(run)), length) for length, run in groupby(lengths)]
        filler = np.zeros(-tokens % _ROW_MULTIPLE, np.int32)
        if len(filler):
            runs.append((1, len(filler)))
        ids = torch.from_numpy(np.concatenate([*sequences, filler])).to(device)
        places = torch.from_numpy(np.concatenate([*map(np.arange, lengths), filler])).to(device)
        states = self.norm(self.words(ids).float() + self.places(places))
        states = states.to(next(self.layers.parameters()).dtype)
        for layer in self.layers:
            states = layer(states, runs)
        stretches = states.float().split([count * length for count, length in runs])
        means = [rows.view(*run, -1).mean(1) for rows, run in zip(stretches, runs, strict=True)]
        return torch.cat(means)[: len(sequences)]


def weights_from_checkpoint(checkpoint: Mapping[str, Tensor], layers: int) -> dict[str, Tensor]:
    """Rename a Hugging Face BERT's tensors, and join those that are always used together."""
    weights = {ours: checkpoint[theirs] for ours, theirs in _EMBEDDING_SOURCES.items()}
    weights["places.weight"] = (
        checkpoint["embeddings.position_embeddings.weight"]
        + checkpoint["embeddings.token_type_embeddings.weight"][0]
    )
    for layer in range(layers):
        for ours, sources in _LAYER_SOURCES.items():
            for part in ("weight", "bias"):
                tensors = [checkpoint[f"encoder.layer.{layer}.{name}.{part}"] for name in sources]
                weights[f"layers.{layer}.{ours}.{part}"] = torch.cat(tensors)
    return weights
