"""The actor through which workers load and save checkpoints, and show their progress."""

from dataclasses import dataclass, field
from pathlib import Path

from masm_ray.storage import Location, MissingFileError
from masm_ray.training.checkpoint import Point


@dataclass
class Progress:
    step: int = 0
    curve: list[Point] = field(default_factory=list)


class CheckpointActor:
    """It runs on the driver's node, so workers need no shared disk and no credentials."""

    def __init__(self, file: Location) -> None:
        self._file = file
        self._progress = Progress()

    def load(self) -> bytes | None:
        try:
            return self._file.read_bytes()
        except MissingFileError:
            return None

    def save(self, checkpoint: bytes, curve: list[Point], pointer: Path) -> None:
        """Replace the file, and name it in `pointer`, a checkpoint folder of Ray Train's.

        Ray Train's own copy would not be atomic, and only the same Ray could resume from it.
        """
        self._file.write_bytes(checkpoint)
        pointer.mkdir(exist_ok=True)
        (pointer / "location.txt").write_text(str(self._file), "utf-8")
        self._progress.curve = curve

    def set_step(self, step: int) -> None:
        self._progress.step = step

    def progress(self) -> Progress:
        return self._progress
