"""What every encoder offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from masm_ray.encoders.ahead import one_ahead
from masm_ray.encoders.device import best_device
from masm_ray.errors import MasmError
from masm_ray.storage.bundle import Bundle
from masm_ray.text.language import is_not_english

_CHARACTERS_AT_ONCE = 500_000


class Encoder(nn.Module, ABC):
    """Turns each text into one vector, whatever else is in its batch.

    `tokenize` holds no trainable part, so training runs it once a text and `forward` often.
    """

    kind: ClassVar[str]
    name: str
    dimension: int
    heads = 1  # a text's vector is this many vectors side by side
    averages_words = False  # whether it is the plain mean of the text's word vectors
    # Roughly, on two cores. It is never measured, so that `fit` is repeatable.
    bytes_a_minute = 100_000_000
    reads_only_english = False

    @abstractmethod
    def tokenize(self, texts: Sequence[str]) -> list[Any]:
        """One item a text, in the form that `forward` takes."""

    @abstractmethod
    def forward(self, tokens: Sequence[Any]) -> Tensor:
        """A float32 matrix with one row an item."""

    @abstractmethod
    def to_bundle(self) -> Bundle:
        """The files that `from_bundle` needs, none of them a pickle."""

    @classmethod
    @abstractmethod
    def from_bundle(cls, name: str, bundle: Bundle) -> Self:
        """Rebuild an encoder without the network."""

    def recognises(self, text: str) -> bool:
        """Whether the encoder knows any word of the text."""
        return True

    def cannot_read(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        """Which texts are surely in a language that the encoder was not made for."""
        return is_not_english(texts) if self.reads_only_english else np.zeros(len(texts), np.bool_)

    def for_inference(self) -> Self:
        """Move to the best device and precision. The weights can no longer be trained."""
        return self.to(best_device()).eval().requires_grad_(False)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def overlapping(self) -> Callable[..., Iterator[Any]]:
        """A `map` that keeps a GPU and the CPU both busy. A CPU alone would gain nothing."""
        return one_ahead if self.device.type == "cuda" else map

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Tensor:
        """The texts' vectors on the CPU, computed in bounded memory."""
        tokens = self.overlapping(self.tokenize, (texts[part] for part in _parts(texts)))
        rows = [self._checked(self(part).cpu()) for part in tokens]
        return torch.cat(rows) if rows else torch.empty(0, self.dimension)

    def _checked(self, vectors: Tensor) -> Tensor:
        if vectors.isfinite().all():
            return vectors
        sound = all(weight.isfinite().all() for weight in self.parameters())
        cause = "are so large that its sums overflow" if sound else "hold NaN or infinite values"
        raise MasmError(
            f"The encoder {self.name} gave vectors that are not numbers, because its weights "
            f"{cause}: use another copy of it, or another encoder."
        )


def _parts(texts: Sequence[str]) -> Iterator[slice]:
    start = characters = 0
    for end, text in enumerate(texts, 1):
        characters += len(text) + 20
        if characters >= _CHARACTERS_AT_ONCE or end == len(texts):
            yield slice(start, end)
            start, characters = end, 0


def fast_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively; elsewhere it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    features = torch.cpu.get_capabilities()
    return torch.bfloat16 if features.get("avx512_bf16") else torch.float32
