"""What a method adapts to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import torch
from torch import Tensor

from masm_ray.encoders.base import Encoder
from masm_ray.text.terms import as_arrow

_NO_TEXTS = as_arrow([])


@dataclass(frozen=True)
class Encoded:
    """Texts with their encoder's vectors.

    In a batch of episodes, `vectors` has a leading dimension for them, and there are no texts.
    """

    texts: pa.LargeStringArray
    vectors: Tensor

    @classmethod
    def textless(cls, vectors: Tensor) -> Self:
        return cls(_NO_TEXTS, vectors)

    @classmethod
    def by(cls, encoder: Encoder, texts: Sequence[str]) -> Self:
        return cls(as_arrow(texts), encoder.embed(texts))

    @classmethod
    def join(cls, *parts: "Encoded") -> Self:
        texts = pa.concat_arrays([part.texts for part in parts])
        return cls(texts, torch.cat([part.vectors for part in parts]))

    def __len__(self) -> int:
        return self.vectors.shape[-2]

    def take(self, rows: Tensor) -> Self:
        vectors = self.vectors.index_select(0, rows.flatten().to(self.vectors.device))
        if rows.ndim > 1:
            return self.textless(vectors.view(*rows.shape, vectors.shape[1]))
        return type(self)(self.texts.take(rows.numpy()), vectors)


@dataclass(frozen=True)
class Task:
    """Class `c` is described by row `c` of `names`, and may have any number of examples.

    The episodes of a batch share their `labels`.
    """

    examples: Encoded
    labels: Tensor
    names: Encoded
    unlabelled: Encoded

    @property
    def classes(self) -> int:
        return len(self.names)
