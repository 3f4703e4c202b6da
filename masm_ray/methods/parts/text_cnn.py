"""The convolutions of a TextCNN (Kim, 2014), where each episode has filters of its own."""

from typing import Self

import torch
from torch import Tensor

from masm_ray.encoders.word_batch import highest_responses
from masm_ray.episodes.task import Encoded

WIDTHS = (2, 3, 4)
TAPS = sum(WIDTHS)


def initial_filters(inputs: int, filters: int) -> Tensor:
    """(inputs, taps x filters). A filter's taps start equal, so that it sums up its window."""
    taps = [torch.randn(inputs, filters).repeat(1, width) / width**0.5 for width in WIDTHS]
    return torch.cat(taps, 1) / (len(WIDTHS) * inputs) ** 0.5


class Sequences:
    """The texts of a batch of episodes, each as a sequence of rows of its episode's `table`.

    `table` is (episodes, rows, inputs). `rows` has every text's rows, end to end, numbered through
    all episodes. A text that is shorter than a filter repeats its last row.
    """

    def __init__(self, table: Tensor, rows: Tensor, lengths: Tensor) -> None:
        self.table = table
        self.windows = []  # for each width: the windows' rows of products, and each text's first
        firsts, first_tap = lengths.cumsum(0) - lengths, 0
        for width in WIDTHS:
            counts = (lengths - width + 1).clamp(min=1)
            starts, text = counts.cumsum(0) - counts, torch.repeat_interleave(counts)
            taps = torch.arange(width, device=rows.device)
            place = torch.arange(len(text), device=rows.device) - starts[text]
            places = (place[:, None] + taps).minimum(lengths[text, None] - 1)
            windows = rows[firsts[text, None] + places] * TAPS + first_tap + taps
            self.windows.append((windows, starts))
            first_tap += width

    @classmethod
    def of_vectors(cls, vectors: Tensor, length: int) -> Self:
        """Each vector is cut into a sequence of `length` equal parts."""
        episodes, device = vectors.shape[:-2].numel(), vectors.device
        table = vectors.reshape(episodes, -1, vectors.shape[-1] // length)
        rows = torch.arange(table.shape[:2].numel(), device=device)
        return cls(table, rows, rows.new_full([len(rows) // length], length))

    @classmethod
    def of_words(cls, records: Encoded) -> Self:
        """An episode's table has each of its distinct words once."""
        words, episodes = records.word_batch(), records.vectors.shape[:-2].numel()
        known = len(words.vectors)
        keys = words.text // len(records) * known + words.rows
        distinct, rows = keys.unique(return_inverse=True)
        episode = distinct // known
        sizes = episode.bincount()
        places = (
            torch.arange(len(distinct), device=keys.device) - (sizes.cumsum(0) - sizes)[episode]
        )
        places += episode * sizes.max()
        used = distinct.new_zeros(episodes * int(sizes.max())).index_put([places], distinct % known)
        table = words.vectors.index_select(0, used).unflatten(0, (episodes, -1))
        return cls(table, places[rows], words.lengths)

    def products(self, filters: Tensor) -> Tensor:
        """Each row times each tap. `filters` has a matrix for each episode."""
        return (self.table @ filters).view(-1, filters.shape[-1] // TAPS)

    def maxima(self, filters: Tensor) -> Tensor:
        """Each filter's highest response in each text, as (episodes, texts, features)."""
        products = self.products(filters)
        maxima = [highest_responses(products, *each) for each in self.windows]
        return torch.cat(maxima, 1).unflatten(0, (len(self.table), -1))
