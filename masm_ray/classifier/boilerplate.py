"""Boilerplate, which both models read past: what the corpus repeats, and edges that are new."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa

from masm_ray.config import FitConfig
from masm_ray.text.lexicon import Lexicon
from masm_ray.text.stretches import MIN_BYTES, SHINGLE_TOKENS, repeated_stretches, unfamiliar_edges
from masm_ray.text.terms import Array, as_arrow, hash_table, raw_bytes
from masm_ray.text.tokens import Tokens

if TYPE_CHECKING:
    from masm_ray.classifier.embedding_cache import EmbeddingCache
    from masm_ray.classifier.examples import ExampleSet

_MIN_REPEATS, _MAX_PASSAGES, _MIN_SHARE_OF_TEXT = 5, 50, 0.05
_EXAMPLES, _MIN_CONTENT_COSINE = 500, 0.35
# A new footer lowers coverage by about this much, if it is large enough to change the answer.
_COVERAGE_DROP = 0.07
_MAX_BYTES_WITH_EDGES = 1_200


@dataclass(frozen=True)
class RepeatedPassages:
    """Passages that many records or examples share. Only hashes of their words are kept."""

    shingle_slots: Array

    @classmethod
    def fit(
        cls,
        sample: Sequence[str],
        examples: ExampleSet,
        cache: EmbeddingCache,
        config: FitConfig,
    ) -> Self | None:
        """None if there are none. A passage that is about one class is its content, and stays."""
        examples = replace(examples, rows=examples.rows[:: len(examples.rows) // _EXAMPLES + 1])
        passages = _repeated_passages(sample, config) + _repeated_passages(examples.texts, config)
        if not passages:
            return None
        is_content = _are_about_a_class(passages, examples, cache)
        content, boilerplate = (
            _shingles(Tokens.of(as_arrow(passages).filter(kind)))[0]
            for kind in (is_content, ~is_content)
        )
        shingles = np.setdiff1d(boilerplate, content)
        return cls(hash_table(shingles)) if len(shingles) else None

    def cut_from(self, texts: pa.LargeStringArray) -> pa.LargeStringArray:
        tokens = Tokens.of(texts)
        return tokens.without(repeated_stretches(tokens, self.shingle_slots))


@dataclass(frozen=True)
class NewEdges:
    """Finds a header or footer that the corpus did not have, from the one record alone."""

    max_coverage: float  # a text with more known terms is not searched, which saves time
    min_known_pairs: float

    @classmethod
    def fit(cls, coverage: Array, known_pairs: float, config: FitConfig) -> Self:
        """From the coverage and the share of known pairs in records that the student never saw."""
        usual = float(np.median(coverage))
        return cls(usual - _COVERAGE_DROP, config.new_edge_familiarity * known_pairs)

    def trim(
        self, texts: pa.LargeStringArray, coverage: Array, lexicon: Lexicon
    ) -> tuple[Array, pa.LargeStringArray]:
        """The rows that have such an edge, and their texts without it."""
        sizes = np.diff(raw_bytes(texts)[1])
        could_have = (sizes > MIN_BYTES) & (sizes <= _MAX_BYTES_WITH_EDGES)
        rows = np.flatnonzero(could_have & (coverage < self.max_coverage))
        tokens = Tokens.of(texts.take(rows))
        edges = unfamiliar_edges(tokens, lexicon, self.min_known_pairs)
        return rows[edges[:, 0]], tokens.without(edges).take(edges[:, 0])


def _repeated_passages(texts: Sequence[str], config: FitConfig) -> list[str]:
    tokens = Tokens.of(as_arrow(texts))
    least = max(config.boilerplate_share * len(texts), _MIN_REPEATS)
    shingles, rows = _shingles(tokens)
    # Each text counts once for a shingle.
    once = np.unique(shingles + rows.astype(np.uint64), return_index=True)[1]
    distinct, counts = np.unique(shingles[once], return_counts=True)
    stretches = repeated_stretches(tokens, hash_table(distinct[counts >= least]))
    found = Counter(tokens.text_of(stretch) for stretch in stretches)
    size = sum(count * len(passage.encode()) for passage, count in found.items())
    # A small part of long records changes no answer, and cutting it would slow every run.
    if len(np.unique(stretches[:, 0])) < least or size < _MIN_SHARE_OF_TEXT * tokens.texts.nbytes:
        return []
    return [passage for passage, _ in found.most_common(_MAX_PASSAGES)]


def _shingles(tokens: Tokens) -> tuple[Array, Array]:
    """Those that lie within one text, and the number of that text."""
    rows = np.repeat(np.arange(len(tokens.texts)), np.diff(tokens.starts))
    whole = np.arange(len(rows)) + SHINGLE_TOKENS <= tokens.starts[rows + 1]
    return tokens.shingles(SHINGLE_TOKENS)[whole], rows[whole]


def _are_about_a_class(passages: list[str], examples: ExampleSet, cache: EmbeddingCache) -> Array:
    """Whether each passage points to a class as clearly as a typical labelled text does."""
    members = np.vstack([examples.targets(), np.eye(len(examples.classes))])
    texts = [*examples.texts, *examples.class_texts, *passages]
    vectors = cache.vectors_of(texts)
    vectors = _unit(vectors - vectors[: len(members)].mean(0))
    labelled, found = vectors[: len(members)], vectors[len(members) :]
    sums = members.T @ labelled
    others = sums[members.argmax(1)] - members.max(1, keepdims=True) * labelled
    alike = (labelled * _unit(others)).sum(1)[np.linalg.norm(others, axis=1) > 1e-3]
    # With names alone, nothing shows how alike the texts of a class are.
    typical = np.median(alike) if len(alike) else 0.0
    clear: Array = (found @ _unit(sums).T).max(1) > max(typical, _MIN_CONTENT_COSINE)
    return clear


def _unit(vectors: Array) -> Array:
    unit: Array = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)
    return unit
