"""A batch of texts as word vectors, laid end to end with no padding."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag

PADDING, UNKNOWN = 0, 1
_MAX_MODE = 2


class WordBatch:
    """Each distinct word is looked up once, so a layer's product is computed once for it.

    Row 0 of `vectors` is padding. For each word of each text, `rows` has its row in `vectors`,
    `text` the number of its text, and `place` its position there. `shares` has each row's share
    of the words of the training classes.
    """

    def __init__(
        self,
        texts: Sequence[NDArray[np.int32]],
        table: Tensor,
        shares: Tensor,
        device: torch.device,
    ) -> None:
        distinct, rows = np.unique(np.concatenate([[PADDING], *texts]), return_inverse=True)
        used = torch.from_numpy(distinct).to(table.device)
        self.vectors, self.shares = table[used].to(device).float(), shares[used].to(device)
        self.rows = torch.from_numpy(rows[1:]).to(device)
        self.lengths = torch.tensor([len(text) for text in texts], device=device)
        self.starts = self.lengths.cumsum(0) - self.lengths
        self.text = torch.repeat_interleave(self.lengths, output_size=len(self.rows))
        self.place = torch.arange(len(self.rows), device=device) - self.starts[self.text]

    def windows(self, width: int) -> Tensor:
        """For each word, its row and those of the next words, with padding past the text's end."""
        ahead = torch.arange(width, device=self.rows.device)
        inside = ahead < (self.lengths[self.text] - self.place)[:, None]
        return torch.cat([self.rows, ahead[1:]]).unfold(0, width, 1) * inside

    def mean(self) -> Tensor:
        return embedding_bag(self.rows, self.vectors, self.starts, mode="mean")

    def weighted_sums(self, table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
        """For each text and column of `weights`, the weighted sum of its `rows` of `table`."""
        sums = [
            embedding_bag(rows, table, self.starts, mode="sum", per_sample_weights=column)
            for column in weights.T.contiguous()
        ]
        return torch.cat(sums, 1)

    def maximum(self, values: Tensor) -> Tensor:
        """Each text's highest value in each column, from one row a word."""
        every = torch.arange(len(values), device=values.device)
        return embedding_bag(every, values, self.starts, mode="max")

    def softmax(self, scores: Tensor) -> Tensor:
        """A softmax over each text's words, for each column."""
        odds = (scores - self.maximum(scores.detach())[self.text]).exp()
        totals = odds.new_zeros(len(self.starts), odds.shape[1]).index_add(0, self.text, odds)
        return odds / totals.index_select(0, self.text)


def highest_responses(products: Tensor, windows: Tensor, starts: Tensor) -> Tensor:
    """A convolution with max-pooling. A window's response is the sum of its rows of `products`.

    `starts` has each text's first window. Only the winning windows are differentiated, which halves
    the time of a training step.
    """
    responses = embedding_bag(windows, products.detach(), mode="sum")
    every = torch.arange(len(windows), device=windows.device)
    highest, _, _, places = torch.embedding_bag(responses, every, starts, mode=_MAX_MODE)
    if not products.requires_grad:
        return highest
    winners = windows[places].mT
    return products.gather(0, winners.flatten(0, 1)).view(winners.shape).sum(1)
