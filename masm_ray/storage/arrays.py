"""Fitted state, held in nested dataclasses, as the named arrays that safetensors can store."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


def to_arrays(state: Any, name: str) -> Arrays:
    """One array for each number, array or tensor in `state`, named `name.field.field`."""
    if is_dataclass(state):
        state = {field.name: getattr(state, field.name) for field in fields(state)}
    if isinstance(state, Mapping):
        parts = (to_arrays(value, f"{name}.{key}") for key, value in state.items())
        return {key: array for part in parts for key, array in part.items()}
    return {} if state is None else {name: np.asarray(state, order="C")}


def from_arrays(kind: Any, arrays: Arrays, name: str) -> Any:
    """The inverse of `to_arrays`, guided by the annotations of `kind`."""
    if type(None) in get_args(kind):
        is_stored = any(f"{key}.".startswith(f"{name}.") for key in arrays)
        return from_arrays(get_args(kind)[0], arrays, name) if is_stored else None
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind).items()
        return kind(**{key: from_arrays(hint, arrays, f"{name}.{key}") for key, hint in hints})
    if kind.__module__ == "torch":
        import torch  # Not at the top: the student runs without it.

        return torch.from_numpy(arrays[name])
    return kind(arrays[name]) if kind in (int, float) else arrays[name]
