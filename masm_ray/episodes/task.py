"""What a method adapts to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from masm_ray.encoders.base import Encoder
from masm_ray.records.origin import Origin
from masm_ray.text.terms import Array, as_arrow

if TYPE_CHECKING:
    from masm_ray.encoders.word_batch import WordBatch
    from masm_ray.encoders.words import WordEncoder

_NO_TEXTS = as_arrow([])


@dataclass(frozen=True)
class Words:
    """Each text's word numbers, in an array of arrays, and the encoder that they are from."""

    tokens: Array
    encoder: WordEncoder

    @classmethod
    def of(cls, tokens: Sequence[Any], encoder: WordEncoder) -> Self:
        return cls(np.fromiter(tokens, object, len(tokens)), encoder)


@dataclass(frozen=True)
class Encoded:
    """Texts with their encoder's vectors, and their `words` if the method reads words.

    In a batch of episodes, `vectors` has a leading dimension for them, and there are no texts.
    """

    texts: pa.LargeStringArray
    vectors: Tensor
    words: Words | None = None

    @classmethod
    def textless(cls, vectors: Tensor, words: Words | None = None) -> Self:
        return cls(_NO_TEXTS, vectors, words)

    @classmethod
    def by(cls, encoder: Encoder, texts: Sequence[str]) -> Self:
        return cls(as_arrow(texts), encoder.embed(texts))

    @classmethod
    def join(cls, *parts: Encoded) -> Self:
        texts = pa.concat_arrays([part.texts for part in parts])
        return cls(texts, torch.cat([part.vectors for part in parts]))

    def __len__(self) -> int:
        return self.vectors.shape[-2]

    def take(self, rows: Tensor) -> Self:
        vectors = self.vectors.index_select(0, rows.flatten().to(self.vectors.device))
        words = self.words and replace(self.words, tokens=self.words.tokens[rows.numpy()])
        if rows.ndim > 1:
            return self.textless(vectors.view(*rows.shape, vectors.shape[1]), words)
        return type(self)(self.texts.take(rows.numpy()), vectors, words)

    def batches(self, size: int) -> Iterator[Self]:
        return map(self.take, torch.arange(len(self)).split(size))

    def word_batch(self) -> WordBatch:
        assert self.words, "Model.with_words adds them"
        return self.words.encoder.batch(list(self.words.tokens.ravel()), self.vectors.device)


@dataclass(frozen=True)
class Task:
    """Class `c` is described by row `c` of `names`, and may have any number of examples.

    The episodes of a batch share their `targets` and `weights`.
    """

    examples: Encoded
    targets: Tensor  # (examples, classes); each row adds up to 1
    weights: Tensor  # (examples,); an ordinary example weighs 1
    names: Encoded
    unlabelled: Encoded
    origins: Array | None = None  # each example's `Origin`; by default all are people's
    multi_label: bool = False  # whether an example has every class that it has a target for
    families: Tensor | None = (
        None  # for nested classes, a number that each shares with its siblings
    )

    @classmethod
    def of(cls, examples: Encoded, labels: Tensor, names: Encoded, unlabelled: Encoded) -> Self:
        """A task whose examples each have one class and the same weight."""
        targets = one_hot(labels, len(names)).float()
        return cls(examples, targets, targets.new_ones(len(labels)), names, unlabelled)

    def with_examples(self, rows: Tensor) -> Self:
        examples, targets, weights = (
            self.examples.take(rows),
            self.targets[rows],
            self.weights[rows],
        )
        origins = None if self.origins is None else self.origins[rows.numpy()]
        return replace(self, examples=examples, targets=targets, weights=weights, origins=origins)

    def all_texts(self) -> Encoded:
        return Encoded.join(self.examples, self.names, self.unlabelled)

    def is_from(self, origin: Origin) -> Tensor:
        if self.origins is None:
            return torch.full((len(self.examples),), origin == Origin.PERSON)
        return torch.from_numpy(self.origins == origin)

    def fresh_rows(self) -> Array:
        """The unlabelled texts that are not also examples."""
        return np.flatnonzero(pc.invert(pc.is_in(self.unlabelled.texts, self.examples.texts)))

    @cached_property
    def labels(self) -> Tensor:
        """Each example's best class, for the methods whose papers know no weights."""
        return self.targets.argmax(1)

    @property
    def memberships(self) -> Tensor:
        """(examples, classes): the weight of each example in each class."""
        return self.weights[:, None] * self.targets

    @property
    def classes(self) -> int:
        return len(self.names)
