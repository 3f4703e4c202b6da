"""Data augmentation: each training text becomes a few seeded variants, tokenised once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Self

from masm_ray.encoders.base import Encoder
from masm_ray.text import wordnet
from masm_ray.text.excerpts import window
from masm_ray.text.replacement import with_synonyms
from masm_ray.text.words import split_words
from masm_ray.training.plan import Plan

VARIANTS = 4


@dataclass(frozen=True)
class Preprocessor:
    """Variant 0 is a text's opening. The others are random windows, with synonyms swapped in.

    The synonyms are looked up beforehand, so that only the driver needs WordNet.
    """

    window_bytes: int
    synonyms: dict[str, list[str]]
    seed: int

    @classmethod
    def of(cls, plan: Plan, texts: Sequence[str], encoder: Encoder) -> Self:
        synonyms = {}
        if plan.config.synonym_replacement:
            counts = Counter(word for text in texts for word in split_words(text))
            common = (word for word, count in counts.items() if count >= plan.config.min_count)
            synonyms = {
                word: [*filter(encoder.recognises, wordnet.interchangeable(word))]
                for word in common
            }
        return cls(plan.config.window_bytes, synonyms, plan.seed)

    def variants(self, row: int, text: str) -> list[str]:
        rng = Random(f"{self.seed} {row}")
        others = [window(text, self.window_bytes, rng.random()) for _ in range(VARIANTS - 1)]
        if self.synonyms:
            others = [with_synonyms(other, self.synonyms, rng) for other in others]
        return [window(text, self.window_bytes), *others]

    def tokens(self, encoder: Encoder, rows: Iterable[int], texts: Iterable[str]) -> list[Any]:
        """The tokens of every variant: `VARIANTS` consecutive items for each text."""
        varied = [
            v for row, text in zip(rows, texts, strict=True) for v in self.variants(row, text)
        ]
        distinct = list(dict.fromkeys(varied))
        tokens = dict(zip(distinct, encoder.tokenize(distinct), strict=True))
        return [tokens[variant] for variant in varied]
