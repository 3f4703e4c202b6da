"""The state of a training run, as one safetensors file in the model's `_training/` folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from masm_ray.errors import MasmError
from masm_ray.methods import current_name
from masm_ray.storage import Location, MissingFileError

# Format 2 has the same layout. Format 1 was written under other defaults, which its run keeps.
FORMAT_VERSION = 2
_PARTS = ("weights", "best_weights", "moments")


class Point(NamedTuple):
    """One validation on the learning curve. `loss` is the mean since the previous validation."""

    step: int
    loss: float | None
    accuracy: float


def best_of(curve: list[Point]) -> Point:
    """The most accurate point. The earliest wins a tie, so training must beat its start."""
    return max(curve, key=lambda point: point.accuracy)


@dataclass
class Checkpoint:
    """The trainable weights and Adam's moments. `fingerprint` identifies the data and settings."""

    fingerprint: dict[str, Any]
    curve: list[Point] = field(default_factory=list)
    weights: Mapping[str, Tensor] = field(default_factory=dict)
    best_weights: Mapping[str, Tensor] = field(default_factory=dict)
    moments: Mapping[str, Tensor] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    def to_bytes(self) -> bytes:
        metadata = {
            "format_version": self.format_version,
            "fingerprint": self.fingerprint,
            "curve": self.curve,
        }
        tensors = {
            f"{part}/{name}": tensor.detach().cpu().contiguous()
            for part in _PARTS
            for name, tensor in getattr(self, part).items()
        }
        encoded = torch.frombuffer(bytearray(json.dumps(metadata).encode()), dtype=torch.uint8)
        return save(tensors | {"facts": encoded})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        tensors = load(content)
        metadata = json.loads(tensors.pop("facts").numpy().tobytes())
        if metadata["format_version"] > FORMAT_VERSION:
            raise ValueError("it is from a newer masm-ray")
        parts: dict[str, dict[str, Tensor]] = {part: {} for part in _PARTS}
        for key, tensor in tensors.items():
            part, _, name = key.partition("/")
            parts[part][name] = tensor
        fingerprint, curve = metadata["fingerprint"], [Point(*point) for point in metadata["curve"]]
        fingerprint.pop("telling_terms", None)  # 0.1.0 saved this switch, for a step that has gone
        if "method" in fingerprint:
            fingerprint["method"] = current_name(fingerprint["method"], parts["weights"])
        return cls(fingerprint, curve, format_version=metadata["format_version"], **parts)


def training_folder(out: Location) -> Location:
    return out / "_training"


def checkpoint_file(out: Location) -> Location:
    return training_folder(out) / "checkpoint.safetensors"


def unfinished_run(out: Location) -> Checkpoint | None:
    try:
        return Checkpoint.from_bytes(checkpoint_file(out).read_bytes())
    except MissingFileError:
        return None
    except (SafetensorError, KeyError, ValueError) as error:
        raise MasmError(
            f"The checkpoint in {out} cannot be read ({error}): give --restart to discard it."
        ) from None


def resume_or_start(out: Location, fingerprint: dict[str, Any]) -> Checkpoint:
    """Load the checkpoint in `out`, or make an empty one. Refuse that of a different run."""
    checkpoint = unfinished_run(out) or Checkpoint(fingerprint)
    ours, theirs = json.loads(json.dumps([fingerprint, checkpoint.fingerprint]))
    if changed := [name for name in ours | theirs if ours.get(name) != theirs.get(name)]:
        advice = "repeat its command to finish it, or give --restart to discard it"
        raise MasmError(
            f"{out} holds an unfinished run that differs in {', '.join(changed[:4])}: {advice}."
        )
    return checkpoint
