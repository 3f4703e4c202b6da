"""The state of a run, as one safetensors file."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import torch
from safetensors.torch import load, save
from torch import Tensor

FORMAT_VERSION = 1


class Point(NamedTuple):
    """A validation: after how many steps, their mean loss since the last, and its accuracy."""

    step: int
    loss: float | None
    accuracy: float


def best_of(curve: list[Point]) -> Point:
    """The earliest of the best, so the untrained start wins a tie."""
    return max(curve, key=lambda point: point.accuracy)


@dataclass
class Checkpoint:
    """`fingerprint` says what was trained. Only trainable weights are kept."""

    fingerprint: dict[str, Any]
    curve: list[Point] = field(default_factory=list)
    weights: Mapping[str, Tensor] = field(default_factory=dict)
    best_weights: Mapping[str, Tensor] = field(default_factory=dict)
    moments: Mapping[str, Tensor] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        facts = {
            "format_version": FORMAT_VERSION,
            "fingerprint": self.fingerprint,
            "curve": self.curve,
        }
        tensors = {
            f"{part}/{name}": tensor.detach().cpu().contiguous()
            for part in _PARTS
            for name, tensor in getattr(self, part).items()
        }
        encoded = torch.frombuffer(bytearray(json.dumps(facts).encode()), dtype=torch.uint8)
        return save(tensors | {"facts": encoded})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        tensors = load(content)
        facts = json.loads(tensors.pop("facts").numpy().tobytes())
        if facts["format_version"] > FORMAT_VERSION:
            raise ValueError("it is from a newer masm-ray")
        parts: dict[str, dict[str, Tensor]] = {part: {} for part in _PARTS}
        for key, tensor in tensors.items():
            part, _, name = key.partition("/")
            parts[part][name] = tensor
        return cls(facts["fingerprint"], [Point(*point) for point in facts["curve"]], **parts)


_PARTS = ("weights", "best_weights", "moments")
