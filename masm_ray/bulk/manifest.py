"""What a data set of results holds, as of one run."""

import json
from dataclasses import asdict, dataclass

from masm_ray.errors import MasmError
from masm_ray.storage import Location, StoredFile

FORMAT_VERSION = 1


def source_path(file: StoredFile) -> str:
    """How rows and manifests name an input. Bytes of a name that are not UTF-8 are escaped."""
    return str(file.location).encode(errors="backslashreplace").decode()


@dataclass(frozen=True)
class InputEntry:
    """An input file as it was when classified. `read` = `classified` + `rejected`."""

    path: str
    size: int
    stamp: str
    run: str
    classifier_version: str
    read: int
    classified: int
    rejected: int


@dataclass(frozen=True)
class PartEntry:
    """A Parquet file of results, and the paths of the inputs that its rows come from."""

    name: str
    rows: int
    sources: list[str]


@dataclass(frozen=True)
class Manifest:
    """The whole data set, so that no reader needs an older manifest.

    Each input names the run and classifier behind its rows, and each part its inputs: a run can
    therefore carry over the results of some inputs and replace those of others.
    """

    generation: int
    run: str
    finished_at: str
    classifier_version: str
    settings: dict[str, object]
    inputs: list[InputEntry]
    parts: list[PartEntry]
    superseded: bool = False  # and then emptied, since it may name inputs that were pruned

    def to_bytes(self) -> bytes:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1).encode()

    @classmethod
    def load(cls, location: Location) -> "Manifest":
        try:
            fields = json.loads(location.read_bytes())
            if fields.pop("format_version") > FORMAT_VERSION:
                raise MasmError(f"{location} is from a newer masm-ray: upgrade to use it.")
            fields["inputs"] = [InputEntry(**entry) for entry in fields["inputs"]]
            fields["parts"] = [PartEntry(**entry) for entry in fields["parts"]]
            return cls(**fields)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise MasmError(f"The manifest {location} is damaged.") from None
