"""What the user lets a run change in a folder of results, besides adding to it."""

from dataclasses import dataclass

from masm_ray.errors import MasmError


@dataclass(frozen=True)
class Permissions:
    """Each is the option of `masm classify` with that name."""

    reclassify: bool = False
    from_now: bool = False
    restore: bool = False
    accept_worse: bool = False
    prune: bool = False
    force: bool = False

    def __post_init__(self) -> None:
        if self.force and not self.prune:
            raise MasmError("--force has no effect without --prune.")
        if self.from_now and self.reclassify:
            raise MasmError(
                "--from-now keeps the results and --reclassify replaces them: give one."
            )
        if self.accept_worse and not (self.from_now or self.reclassify):
            raise MasmError("--accept-worse has no effect without --from-now or --reclassify.")
