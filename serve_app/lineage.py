"""What the server remembers of a named classifier, from its creation through each refit.

    NAME/lineage.json         its versions, and any refit that is held back
    NAME/corpus-<id>.parquet  the unlabelled texts that it was given
    NAME/held-back/           that refit

Uploads carry the lineage's `id`. A classifier that replaces another gets a new one, and so learns
none of the other's decisions.
"""

import json
import secrets
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, Self

import pyarrow as pa
from pydantic import BaseModel

from masm_ray.classifier import Classifier
from masm_ray.errors import MasmError
from masm_ray.evaluation.judgement import Judgement
from masm_ray.results.parquet import read_part, write_part
from masm_ray.storage import Location, MissingFileError
from serve_app.registry import DEFAULT
from serve_app.schemas import Details

FORMAT_VERSION = 1
# The default classifier cannot change, so a change to it makes or updates this one.
CORRECTED_DEFAULT = "default-corrected"

type Change = Literal["created", "refitted", "classes", "restored"]
type Renamed = dict[str, str | None]


def owner(name: str) -> str:
    return CORRECTED_DEFAULT if name == DEFAULT else name


class Version(BaseModel):
    """`renamed` has each former class's name in this version, or None if it is retired."""

    version: str
    change: Change = "created"
    made_at: datetime | None = None
    made_by: str | None = None
    accuracy: float | None = None
    renamed: Renamed = {}

    @classmethod
    def of(cls, classifier: Classifier, change: Change, by: str | None, renamed: Renamed) -> Self:
        return cls(
            version=classifier.version,
            change=change,
            made_at=datetime.now(UTC).replace(microsecond=0),
            made_by=by,
            accuracy=classifier.quality.accuracy,
            renamed=renamed,
        )


class Candidate(BaseModel):
    """A refit's version, and how it was judged. It holds no record's text."""

    version: str
    judgement: dict[str, Any]
    sentences: list[str]

    @classmethod
    def of(cls, new: Classifier, judged: Judgement) -> Self:
        return cls(version=new.version, judgement=judged.as_json(), sentences=judged.sentences())


class Lineage(BaseModel):
    format_version: int = FORMAT_VERSION
    id: str
    versions: list[Version]  # oldest first
    held_back: Candidate | None = None

    @classmethod
    def starting_with(cls, classifier: Classifier, by: str | None) -> Self:
        return cls(id=secrets.token_hex(6), versions=[Version.of(classifier, "created", by, {})])

    def has(self, version: str) -> bool:
        return any(each.version == version for each in self.versions)


class Head(NamedTuple):
    """A live classifier, and the `name` under which a change to it is saved.

    `saved` is the version there now, which differs for the default classifier.
    """

    name: str
    classifier: Classifier
    lineage: Lineage
    saved: str | None

    @property
    def versions(self) -> list[Version]:
        """A version is listed before it is saved, so a crash can leave one that never went live."""
        listed = self.lineage.versions
        last = max(at for at, each in enumerate(listed) if each.version == self.classifier.version)
        # The list lacks the accuracy of a version that the server did not make.
        live = listed[last].model_copy(update={"accuracy": self.classifier.quality.accuracy})
        return [*listed[:last], live]

    @property
    def renamed(self) -> Renamed:
        return self.versions[-1].renamed

    @property
    def previous(self) -> Version | None:
        return self.versions[-2] if len(self.versions) > 1 else None

    def details(self, asked_for: str) -> Details:
        is_saved = self.saved == self.classifier.version
        return Details.of(self.name if is_saved else asked_for, self.classifier)


class Lineages:
    def __init__(self, folder: Location) -> None:
        self._folder = folder

    def of(self, name: str, version: str) -> Lineage:
        """A classifier that the server did not make starts a lineage of its own."""
        with suppress(MissingFileError):
            fields = json.loads(self._file(name).read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise MasmError(f"{self._file(name)} is from a newer masm-ray: upgrade to use it.")
            if (stored := Lineage(**fields)).has(version):
                return stored
        return Lineage(id=version, versions=[Version(version=version)])

    def start(self, name: str, lineage: Lineage, corpus: list[str], only_if_absent: bool) -> None:
        """Nothing of an earlier lineage is left."""
        self._file(name).write_bytes(lineage.model_dump_json().encode(), only_if_absent)
        self.held_back_place(name).delete()
        for file in (self._folder / name).list_files():
            if file.location.name.startswith("corpus-"):
                file.location.delete()
        self.keep_corpus(name, lineage, corpus)

    def write(self, name: str, lineage: Lineage) -> None:
        self._file(name).write_bytes(lineage.model_dump_json().encode())
        if lineage.held_back is None:
            self.held_back_place(name).delete()

    def delete(self, name: str) -> None:
        (self._folder / owner(name)).delete()

    def corpus(self, name: str, lineage: Lineage) -> list[str]:
        with suppress(MissingFileError):
            return list(read_part(self._corpus(name, lineage))["text"].to_pylist())
        return []

    def keep_corpus(self, name: str, lineage: Lineage, texts: list[str]) -> None:
        if texts:
            write_part(self._corpus(name, lineage), pa.table({"text": texts}), compression="zstd")

    def held_back_place(self, name: str) -> Location:
        return self._folder / owner(name) / "held-back"

    def _file(self, name: str) -> Location:
        return self._folder / owner(name) / "lineage.json"

    def _corpus(self, name: str, lineage: Lineage) -> Location:
        return self._folder / owner(name) / f"corpus-{lineage.id}.parquet"
