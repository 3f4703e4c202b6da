"""What a method adapts to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import torch
from torch import Tensor

from masm_ray.encoders.base import Encoder
from masm_ray.text.terms import as_arrow


@dataclass(frozen=True)
class Encoded:
    """Texts with their encoder's vectors."""

    texts: pa.LargeStringArray
    vectors: Tensor

    @classmethod
    def by(cls, encoder: Encoder, texts: Sequence[str]) -> Self:
        return cls(as_arrow(texts), encoder.embed(texts))

    @classmethod
    def join(cls, *parts: "Encoded") -> Self:
        texts = pa.concat_arrays([part.texts for part in parts])
        return cls(texts, torch.cat([part.vectors for part in parts]))

    def __len__(self) -> int:
        return len(self.vectors)

    def take(self, rows: Tensor) -> Self:
        return type(self)(self.texts.take(rows.numpy()), self.vectors[rows])


@dataclass(frozen=True)
class Task:
    """Class `c` is described by row `c` of `names`, and may have any number of examples."""

    examples: Encoded
    labels: Tensor
    names: Encoded
    unlabelled: Encoded

    @property
    def classes(self) -> int:
        return len(self.names)
