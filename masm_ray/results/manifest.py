"""The manifest: a JSON file that lists a results folder's inputs and parts after one run."""

import json
from dataclasses import dataclass, field

from masm_ray.errors import MasmError
from masm_ray.storage import Location, MissingFileError, StoredFile

FORMAT_VERSION = 2


class LostManifestError(MasmError):
    """The manifest is missing or damaged. The parts may well be whole."""


def source_path(file: StoredFile) -> str:
    """How rows and manifests name an input. Bytes of a name that are not UTF-8 are escaped."""
    return str(file.location).encode(errors="backslashreplace").decode()


@dataclass(frozen=True)
class InputEntry:
    """An input file as `run` read it. `read` = `classified` + `rejected`.

    `current` counts the stored rows of that run, and `gone` the rows of earlier runs whose records
    have left the file. A copy of another file has no current rows. An `outdated` file is classified
    again even if it has not changed. `content` is a hash of its records, which format 1 lacks.
    """

    path: str
    size: int
    stamp: str
    run: str
    classifier_version: str
    read: int
    classified: int
    rejected: int
    current: int
    gone: int = 0
    content: str | None = None
    is_copy: bool = False
    outdated: bool = False


@dataclass(frozen=True)
class PartEntry:
    """A Parquet file of results, and the paths of the inputs that its rows come from.

    A part of format 1 has no `size`, and lacks some columns.
    """

    name: str
    rows: int
    sources: list[str]
    size: int | None = None


@dataclass(frozen=True)
class Manifest:
    """It describes the whole folder, so that no reader needs an older manifest.

    `lost_parts` went missing with rows that the inputs could not give again. They count again if
    they are put back. `unreadable` has the reason for each input that the run could not read.
    """

    generation: int
    run: str
    finished_at: str
    classifier_version: str
    settings: dict[str, object]
    inputs: list[InputEntry] = field(default_factory=list)
    parts: list[PartEntry] = field(default_factory=list)
    rows_by_classifier: dict[str, int] = field(default_factory=dict)
    lost_parts: list[PartEntry] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    superseded: bool = False

    def emptied(self) -> Manifest:
        """The stub that replaces a superseded manifest, so that it names no pruned input."""
        origin = (self.generation, self.run, self.finished_at, self.classifier_version)
        return Manifest(*origin, self.settings, superseded=True)

    def to_bytes(self) -> bytes:
        fields = {"format_version": FORMAT_VERSION, **vars(self)}
        return json.dumps(fields, default=vars).encode()

    @classmethod
    def load(cls, location: Location) -> Manifest:
        try:
            fields = json.loads(location.read_bytes())
            if (version := fields.pop("format_version")) > FORMAT_VERSION:
                raise MasmError(f"{location} is from a newer masm-ray: upgrade to use it.")
            if version == 1:
                fields["inputs"] = [e | {"current": e["read"]} for e in fields["inputs"]]
            fields["inputs"] = [InputEntry(**entry) for entry in fields["inputs"]]
            for name in ("parts", "lost_parts"):
                fields[name] = [PartEntry(**entry) for entry in fields.get(name, [])]
            return cls(**fields)
        except MissingFileError, ValueError, KeyError, TypeError, AttributeError:
            raise LostManifestError(
                f"The manifest {location} is missing or damaged: run masm classify to rebuild it."
            ) from None
