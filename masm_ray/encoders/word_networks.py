"""The papers' networks over word vectors. Each takes a `WordBatch` and gives a row a text."""

import torch
from torch import Tensor, nn

from masm_ray.encoders.recurrent import RecurrentAttention
from masm_ray.encoders.word_batch import WordBatch, highest_responses


class WordNetwork(nn.Module):
    dimension: int
    heads = 1  # the output is this many vectors side by side
    averages = False  # whether it is the plain mean of the word vectors
    learning_rate = 1e-3


class Mean(WordNetwork):
    averages = True

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.dimension = inputs

    def forward(self, words: WordBatch) -> Tensor:
        return words.mean()


class Convolution(WordNetwork):
    """MAPN-LC's encoder: one convolution, then max-pooling."""

    def __init__(self, inputs: int, *, filters: int = 230, window: int = 3) -> None:
        super().__init__()
        self.dimension = filters
        self.taps = nn.Parameter(torch.randn(window, inputs, filters) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(filters))

    def forward(self, words: WordBatch) -> Tensor:
        products = (words.vectors @ self.taps).float()
        tap_starts = torch.arange(len(self.taps), device=products.device) * len(words.vectors)
        windows = words.windows(len(self.taps)) + tap_starts
        highest = highest_responses(products.flatten(0, 1), windows, words.starts)
        return (highest + self.bias).relu()


class Heads(WordNetwork):
    """MASM's attention: each head weighs a text's words by `softmax(x . a)`, and sums them.

    One linear layer projects each sum, and the results are joined. Without `attention` this is the
    mean word vector. `position_scale` is the length of a position code, where words average 1.
    """

    learning_rate = 3e-3

    def __init__(
        self,
        inputs: int,
        *,
        attention: bool = True,
        heads: int = 4,
        position_codes: bool = True,
        position_scale: float = 0.1,
    ) -> None:
        super().__init__()
        self.averages, self.heads = not attention, heads if attention else 1
        self.dimension = self.heads * inputs
        self._position_scale = position_scale if position_codes else 0.0
        if attention:
            # Adam moves all weights at one rate. These scales have the probes learn first, and
            # cancel out: scores start near 0, and the encoder normalises its output.
            self._gain = inputs**0.5
            self.probes = nn.Parameter(torch.randn(inputs, heads) * 0.2 / self._gain)
            self.project = nn.Parameter(torch.eye(inputs) * self._gain)

    def forward(self, words: WordBatch) -> Tensor:
        if self.averages:
            return words.mean()
        sums = _attend(words, self._gain * self.probes, self._position_scale)
        return (sums.unflatten(1, (self.heads, -1)) @ self.project).flatten(1)


def _attend(words: WordBatch, probes: Tensor, position_scale: float) -> Tensor:
    """For each column of `probes`, the weighted sum of the words and their position codes."""
    parts = [(words.vectors, words.rows)]
    if position_scale:
        codes = position_codes(int(words.lengths.max()), len(probes)).to(probes)
        parts.append((codes * position_scale / codes[0].norm(), words.place))
    scores = [(table @ probes).float().index_select(0, rows) for table, rows in parts]
    weights = words.softmax(sum(scores[1:], scores[0]))
    sums = [words.weighted_sums(table, rows, weights) for table, rows in parts]
    return sum(sums[1:], sums[0])


class MultiHeadAttention(WordNetwork):
    """The same heads, joined and projected to `outputs` features."""

    def __init__(self, inputs: int, outputs: int, heads: int, position_scale: float) -> None:
        super().__init__()
        self.position_scale = position_scale
        self.probes = nn.Parameter(torch.randn(inputs, heads))
        self.join = nn.Linear(heads * inputs, outputs, bias=False)
        # All heads start with one projection, so the start is close to the mean word vector.
        projection = nn.init.orthogonal_(torch.empty(outputs, inputs))
        self.join.weight.data = projection.repeat(1, heads) / heads

    def forward(self, words: WordBatch) -> Tensor:
        joined: Tensor = self.join(_attend(words, self.probes, self.position_scale))
        return joined


class Siamese(WordNetwork):
    """Convolutions of widths 2, 3 and 4, beside multi-head attention on words."""

    def __init__(
        self,
        inputs: int,
        *,
        attention: bool = True,
        heads: int = 4,
        position_codes: bool = True,
        position_scale: float = 0.1,
        filters: int = 16,
        outputs: int = 64,
    ) -> None:
        super().__init__()
        self.dimension = outputs
        self.convolutions = nn.ModuleList(
            Convolution(inputs, filters=filters, window=window) for window in (2, 3, 4)
        )
        self.project = nn.Linear(3 * filters, outputs, bias=False)
        if attention:  # random filters would drown what the word vectors already know
            self.project.weight.data *= 0.02
        scale = position_scale if position_codes else 0.0
        self.attention = MultiHeadAttention(inputs, outputs, heads, scale) if attention else None

    def forward(self, words: WordBatch) -> Tensor:
        features: Tensor = self.project(torch.cat([each(words) for each in self.convolutions], 1))
        return features if self.attention is None else features + self.attention(words)


class Recurrent(WordNetwork):
    """The induction network's encoder: self-attention averages a BiLSTM's states."""

    def __init__(self, inputs: int, *, states: int = 64) -> None:
        super().__init__()
        self.dimension = 2 * states
        self.attention = RecurrentAttention(inputs, states)

    def read(self, words: WordBatch) -> tuple[Tensor, Tensor]:
        # An LSTM's starting weights are made for inputs longer than 1.
        return self.attention.forward(words, 4 * words.vectors[words.rows])

    def forward(self, words: WordBatch) -> Tensor:
        states, weights = self.read(words)
        return words.weighted_sums(states, torch.arange(len(states), device=states.device), weights)


class RecurrentMean(Recurrent):
    """MLADA's encoder: the same attention averages the word vectors themselves."""

    def __init__(self, inputs: int, *, states: int = 64) -> None:
        super().__init__(inputs, states=states)
        self.dimension = inputs

    def forward(self, words: WordBatch) -> Tensor:
        return words.weighted_sums(words.vectors, words.rows, self.read(words)[1])


def position_codes(length: int, dimension: int) -> Tensor:
    """Sines in the even columns and cosines in the odd ones, with wavelengths to base 10,000."""
    angles = torch.arange(length)[:, None] / 10_000 ** (torch.arange(0, dimension, 2) / dimension)
    return torch.stack([angles.sin(), angles.cos()], 2).flatten(1)[:, :dimension]


NETWORKS: dict[str, type[WordNetwork]] = {
    "attention": Siamese,
    "cnn": Convolution,
    "heads": Heads,
    "lstm": Recurrent,
    "lstm-mean": RecurrentMean,
    "mean": Mean,
}
