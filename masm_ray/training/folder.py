"""What a run keeps beside its model, in `_training/`."""

import json
from typing import Any

from safetensors import SafetensorError

from masm_ray.errors import MasmError
from masm_ray.storage import Location, MissingFileError
from masm_ray.training.checkpoint import Checkpoint


def training_folder(out: Location) -> Location:
    return out / "_training"


def checkpoint_file(out: Location) -> Location:
    return training_folder(out) / "checkpoint.safetensors"


def resume_or_start(out: Location, fingerprint: dict[str, Any]) -> Checkpoint:
    """An unfinished run's checkpoint, if it is of this very run; else a new one."""
    advice = "repeat its command to finish it, or give --restart to discard it"
    try:
        checkpoint = Checkpoint.from_bytes(checkpoint_file(out).read_bytes())
    except MissingFileError:
        return Checkpoint(fingerprint)
    except (SafetensorError, KeyError, ValueError) as error:
        raise MasmError(
            f"The checkpoint in {out} cannot be read ({error}): give --restart to discard it."
        ) from None
    ours, theirs = json.loads(json.dumps(fingerprint)), checkpoint.fingerprint
    if changed := [name for name in ours | theirs if ours.get(name) != theirs.get(name)]:
        raise MasmError(
            f"{out} holds an unfinished run that differs in {', '.join(changed[:4])}: {advice}."
        )
    return checkpoint
