"""A uniform sample of a corpus, in one pass."""

import numpy as np

from masm_ray.records.columns import Columns
from masm_ray.records.corpus import read_corpus
from masm_ray.records.files import Patterns


def sample_texts(patterns: Patterns, columns: Columns, size: int, seed: int) -> list[str]:
    """Up to `size` distinct texts, in random order.

    Each readable record draws a ticket and the lowest tickets win, so the sample depends on the
    texts and their order alone: not on formats, file boundaries or where the files are.
    """
    random = np.random.default_rng(seed)
    tickets: dict[str, float] = {}
    cutoff = 1.0 if size > 0 else 0.0
    for records in read_corpus(patterns, columns):
        texts = records["text"].drop_null()
        drawn = random.random(len(texts))
        low = drawn < cutoff
        for text, ticket in zip(texts.filter(low).to_pylist(), drawn[low], strict=True):
            tickets[text] = min(ticket, tickets.get(text, 1.0))
        if len(tickets) > size * 5 // 4:
            tickets = {text: tickets[text] for text in _winners(tickets, size)}
            cutoff = max(tickets.values())
    return _winners(tickets, size)


def _winners(tickets: dict[str, float], size: int) -> list[str]:
    return sorted(tickets, key=tickets.__getitem__)[:size]
