"""Long texts as passages that each fit a transformer's window."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import normalize

from masm_ray.encoders.base import Encoder

# Small enough for a CPU's cache; large enough to keep a GPU busy.
_TOKENS_A_BATCH = {"cpu": 1024, "cuda": 65_536}
# A vocabulary is known by the ids of two tokens. A name would not identify a fine-tuned model.
_ENGLISH_VOCABULARIES = (
    {"the": 1996, "because": 2138},  # BERT, uncased
    {"the": 1103, "because": 1272},  # BERT, cased
    {"the": 2000, "because": 2142},  # MPNet
    {"Ġthe": 5, "Ġbecause": 142},  # RoBERTa
    {"Ġthe": 253, "Ġbecause": 984},  # ModernBERT
)


class Passage(NamedTuple):
    content: Any
    length: int


def even_spans(length: int, window: int) -> list[tuple[int, int]]:
    """Cut `length` tokens into the fewest spans of at most `window`, all of about one size."""
    count = max(-(-length // window), 1)
    return list(pairwise(length * part // count for part in range(count + 1)))


def has_english_vocabulary(tokenizer: Tokenizer) -> bool:
    return any(
        all(tokenizer.token_to_id(token) == number for token, number in ids.items())
        for ids in _ENGLISH_VOCABULARIES
    )


class PassageEncoder(Encoder):
    """A text's vector is the mean direction of its passages, so all of a judgment counts."""

    bytes_a_minute = 1_500_000
    _precision = torch.float32

    def _note_precision(self, precision: torch.dtype) -> None:
        self._precision = precision
        if precision != torch.float32:
            self.bytes_a_minute = 20_000_000 if self.device.type == "cuda" else 4_000_000

    def _overflowed(self, vectors: Tensor) -> bool:
        """Whether float32 may do better. bfloat16 has its range, but float16 ends at 65,504."""
        return self._precision == torch.float16 and not vectors.isfinite().all()

    @abstractmethod
    def encode_passages(self, passages: Sequence[Passage]) -> Tensor:
        """One row for each of the passages, which come sorted by length."""

    def forward(self, tokens: Sequence[list[Passage]]) -> Tensor:
        passages = [passage for text in tokens for passage in text]
        order = sorted(range(len(passages)), key=lambda at: passages[at].length)
        batches = _batches([passages[at] for at in order], _TOKENS_A_BATCH[self.device.type])
        vectors = torch.cat([self.encode_passages(batch).float() for batch in batches])
        vectors = normalize(vectors)[torch.tensor(order, device=self.device).argsort()]
        counts = torch.tensor([len(text) for text in tokens], device=self.device)
        return normalize(torch.segment_reduce(vectors, "sum", lengths=counts))


def _batches(passages: list[Passage], most_tokens: int) -> Iterator[list[Passage]]:
    start = tokens = 0
    for at, passage in enumerate(passages):
        if tokens and tokens + passage.length > most_tokens:
            yield passages[start:at]
            start, tokens = at, 0
        tokens += passage.length
    yield passages[start:]
