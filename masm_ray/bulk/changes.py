"""What a run has to do, given what the results already hold."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from masm_ray.bulk.manifest import InputEntry, Manifest, source_path
from masm_ray.errors import MasmError
from masm_ray.storage import Location, StoredFile


class ClassifierChangedError(MasmError):
    exit_status = 4

    @classmethod
    def about(cls, difference: str) -> Self:
        return cls(
            f"The results were made with {difference}: give --reclassify to replace them, or "
            "choose another --out."
        )


@dataclass(frozen=True)
class Changes:
    """`todo` is classified, the results of `kept` stay, and `gone` no longer exist."""

    todo: list[StoredFile]
    kept: list[InputEntry] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    earlier: Manifest | None = None

    @classmethod
    def since(
        cls, earlier: Manifest | None, files: Sequence[StoredFile], reclassify: bool, prune: bool
    ) -> Self:
        if earlier is None:
            return cls(list(files))
        known = {entry.path: [entry.size, entry.stamp] for entry in earlier.inputs}
        todo = [f for f in files if reclassify or known.get(source_path(f)) != [f.size, f.stamp]]
        # A file that this run was merely not pointed at is not gone.
        unlisted = known.keys() - set(map(source_path, files))
        gone = sorted(path for path in unlisted if Location(path).as_file() is None)
        dropped = {*map(source_path, todo), *(gone if prune else ())}
        return cls(todo, [e for e in earlier.inputs if e.path not in dropped], gone, earlier)

    @property
    def generation(self) -> int:
        """That of the manifest to come."""
        return self.earlier.generation + 1 if self.earlier else 1

    @property
    def are_none(self) -> bool:
        if self.earlier is None:
            return False
        return not self.todo and len(self.kept) == len(self.earlier.inputs)

    def check_same(self, classifier_version: str, settings: dict[str, object]) -> None:
        """Answers of two classifiers, or read from other columns, must not be mixed unasked."""
        if self.earlier is None:
            return
        if (version := self.earlier.classifier_version) != classifier_version:
            raise ClassifierChangedError.about(f"classifier {version}, not {classifier_version}")
        for name, value in settings.items():
            if self.earlier.settings.get(name) != value:
                raise ClassifierChangedError.about(f"another --{name.replace('_', '-')}")
