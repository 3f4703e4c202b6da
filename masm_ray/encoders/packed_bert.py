"""BERT's forward pass over sequences laid end to end, with no padding between them."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from masm_ray.encoders.int8 import Int8Linear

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


class _Packing(NamedTuple):
    """`runs` has (sequences, their length) for each stretch of equally long sequences."""

    runs: list[tuple[int, int]]
    bounds: Tensor

    def attend(self, projected: Tensor) -> Tensor:
        """From (tokens, 3, heads, width) to each token's heads, joined."""
        if projected.is_cuda and projected.dtype == torch.bfloat16:
            from torch.nn.attention.varlen import varlen_attn

            query, key, value = projected.unbind(1)
            longest = max(length for _, length in self.runs)
            every: Any = varlen_attn(query, key, value, self.bounds, self.bounds, longest, longest)
            return cast(Tensor, every).flatten(1)
        stretches, attended = projected.split([n * length for n, length in self.runs]), []
        for stretch, run in zip(stretches, self.runs, strict=True):
            query, key, value = stretch.view(*run, *stretch.shape[1:]).permute(2, 0, 3, 1, 4)
            heads = functional.scaled_dot_product_attention(query, key, value)
            attended.append(heads.transpose(1, 2).reshape(len(stretch), -1))
        return torch.cat(attended)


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

    def forward(self, states: Tensor, packing: _Packing) -> Tensor:
        attended = packing.attend(self.project(states).view(len(states), 3, self.heads, -1))
        states = self.mix_norm(self.mix(attended) + states)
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
        self._precision = precision
        self.layers.to(precision)
        self.norm.float()

    def multiply_in_int8(self) -> None:
        for layer in self.layers:
            for name, part in layer.named_children():
                if isinstance(part, nn.Linear):
                    setattr(layer, name, Int8Linear(part))

    def forward(self, sequences: Sequence[NDArray[np.int32]], unpooled: int = 0) -> Tensor:
        """The mean state of each sequence of token ids. Equal lengths should be neighbours.

        The first `unpooled` tokens of each are attended to, but count as zeros in the mean.
        """
        lengths = [len(sequence) for sequence in sequences]
        filler = np.zeros(-sum(lengths) % _ROW_MULTIPLE, np.int32)
        lengths += [len(filler)] if len(filler) else []
        starts = np.cumsum([0, *lengths], dtype=np.int32)
        positions = np.arange(starts[-1], dtype=np.int32) - starts[:-1].repeat(lengths)
        arrays = (np.concatenate([*sequences, filler]), positions, starts)
        ids, places, bounds = (
            torch.from_numpy(each).to(self.norm.weight.device) for each in arrays
        )
        packing = _Packing([(len(list(run)), length) for length, run in groupby(lengths)], bounds)
        states = self.norm(self.words(ids).float() + self.places(places)).to(self._precision)
        for layer in self.layers:
            states = layer(states, packing)
        if unpooled:
            states = states * (places >= unpooled)[:, None]
        every = torch.arange(len(states), dtype=torch.int32, device=states.device)
        return functional.embedding_bag(every, states.float(), bounds[:-1])[: len(sequences)]


def weights_from_checkpoint(checkpoint: Mapping[str, Tensor], layers: int) -> dict[str, Tensor]:
    """Rename a Hugging Face BERT's tensors, and join those that are always used together."""
    weights = {ours: checkpoint[theirs] for ours, theirs in _EMBEDDING_SOURCES.items()}
    weights["places.weight"] = (
        checkpoint["embeddings.position_embeddings.weight"].float()
        + checkpoint["embeddings.token_type_embeddings.weight"][0]
    )
    for layer in range(layers):
        for ours, sources in _LAYER_SOURCES.items():
            for part in ("weight", "bias"):
                tensors = [checkpoint[f"encoder.layer.{layer}.{name}.{part}"] for name in sources]
                weights[f"layers.{layer}.{ours}.{part}"] = torch.cat(tensors)
    return weights
