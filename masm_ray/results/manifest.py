"""The manifest: a JSON file that lists a results folder's inputs and parts after one run."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from masm_ray.errors import MasmError
from masm_ray.results.segments import Segment
from masm_ray.storage import Location, MissingFileError, StoredFile

FORMAT_VERSION = 4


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

    def describes(self, file: StoredFile | None) -> bool:
        """Whether the file is unchanged. A stamp of format 1 is the time of modification alone."""
        stamps = (file.stamp, file.stamp.partition(" ")[0]) if file else ()
        return file is not None and self.size == file.size and self.stamp in stamps


class Snapshot(NamedTuple):
    """What one run read from one file, or from one sheet of it."""

    path: str
    run: str
    sheet: str | None
    classifier_version: str
    has_text_hashes: bool
    is_document: bool

    @property
    def reading(self) -> tuple[str, str]:
        return self.path, self.run


class Piece(NamedTuple):
    """The rows of one snapshot in one part. `with_ids` counts those with an id of their own."""

    snapshot: Snapshot
    rows: int
    rejected: int
    with_ids: int


@dataclass(frozen=True)
class PartEntry:
    """A Parquet file of results, and the paths of the inputs that its rows come from.

    `extra_columns` are those that not every part has. The index knows the `pieces` by numbers from
    `first_piece` on. Formats 1 and 2 lack these three, and a part of format 1 has no `size`.
    Its rows are as the decisions had them at the log's entry number `settled`.
    """

    name: str
    rows: int
    sources: list[str]
    size: int | None = None
    extra_columns: list[str] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    first_piece: int | None = None
    settled: int = 0

    @property
    def numbers(self) -> range:
        assert self.first_piece is not None, "the part is not indexed"
        return range(self.first_piece, self.first_piece + len(self.pieces))


@dataclass(frozen=True)
class Level:
    """The index of the pieces numbered from `start` to before `end`, in equal ranges of keys."""

    segments: list[Segment]
    start: int
    end: int

    @property
    def entries(self) -> int:
        return sum(segment.entries for segment in self.segments)


@dataclass(frozen=True)
class Manifest:
    """It describes the whole folder, so that no reader needs an older manifest.

    `lost_parts` went missing with rows that the inputs could not give again. They count again if
    they are put back. `unreadable` has the reason for each input that the run could not read.
    `classes` are the classifier's, with their descriptions, and it has answered here since the time
    `classifier_since`; formats before 4 lack both. An amendment only wrote decisions into parts.
    It replaced the `previous_classifier`. The answers of the `kept_classifiers` stay when their
    files are read again, since `--from-now` ended their use.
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
    index: list[Level] = field(default_factory=list)
    superseded: bool = False
    classes: dict[str, str | None] = field(default_factory=dict)
    multi_label: bool = False
    classifier_since: str = ""
    is_amendment: bool = False
    previous_classifier: str = ""
    kept_classifiers: list[str] = field(default_factory=list)

    def emptied(self) -> Manifest:
        """The stub that replaces a superseded manifest, so that it names no pruned input."""
        origin = (self.generation, self.run, self.finished_at, self.classifier_version)
        return Manifest(*origin, self.settings, superseded=True, is_amendment=self.is_amendment)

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
                fields[name] = [_part(**entry) for entry in fields.get(name, [])]
            fields["index"] = [_level(**entry) for entry in fields.get("index", [])]
            return cls(**fields)
        except MissingFileError, ValueError, KeyError, TypeError, AttributeError:
            raise LostManifestError(
                f"The manifest {location} is missing or damaged: run masm classify to rebuild it."
            ) from None


def _part(**fields: Any) -> PartEntry:
    pieces = [Piece(Snapshot(*snapshot), *counts) for snapshot, *counts in fields.pop("pieces", [])]
    return PartEntry(**fields, pieces=pieces)


def _level(segments: list[dict[str, Any]], start: int, end: int) -> Level:
    return Level([Segment(**fields) for fields in segments], start, end)
