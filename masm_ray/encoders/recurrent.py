"""Attention over a text's words, from a BiLSTM."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from masm_ray.encoders.word_batch import WordBatch


class RecurrentAttention(nn.Module):
    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, hidden, bidirectional=True)
        self.merit = nn.Sequential(nn.Linear(2 * hidden, 64), nn.Tanh(), nn.Linear(64, 1, False))

    def forward(self, words: WordBatch, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Each word's state, and a column of its weight in its text. `inputs` has a row a word."""
        # A packed sequence lists all first words, longest text first, then all second words.
        rank = words.lengths.argsort(descending=True, stable=True).argsort()
        order = (words.place * len(rank) + rank[words.text]).argsort()
        with torch.autocast(inputs.device.type, enabled=False):
            packed, _ = self.lstm(PackedSequence(inputs[order], words.place.bincount().cpu()))
        states = packed.data.index_select(0, order.argsort())
        return states, words.softmax(self.merit(states).float())
