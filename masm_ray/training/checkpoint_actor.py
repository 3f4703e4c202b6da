"""The actor through which workers save checkpoints and report their progress."""

from dataclasses import dataclass, field

from masm_ray.errors import MasmError
from masm_ray.storage import Location, MissingFileError
from masm_ray.training.checkpoint import Point


@dataclass
class Progress:
    step: int = 0
    curve: list[Point] = field(default_factory=list)
    error: str | None = None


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

    def save(self, checkpoint: bytes, curve: list[Point]) -> None:
        if self._progress.error:
            raise MasmError(self._progress.error)
        try:
            self._file.write_bytes(checkpoint)
        except MasmError as error:
            self.fail(str(error))
            raise
        self._progress.curve = curve

    def set_step(self, step: int) -> None:
        self._progress.step = step

    def fail(self, message: str) -> None:
        self._progress.error = self._progress.error or message

    def progress(self) -> Progress:
        return self._progress
