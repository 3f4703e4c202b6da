"""Which of the files that a user points at hold records."""

from dataclasses import dataclass
from typing import NamedTuple

from masm_ray.errors import MasmError
from masm_ray.records.formats import FORMAT_NAMES, is_readable, reader_for
from masm_ray.storage import (
    Location,
    MissingFileError,
    Pattern,
    StoredFile,
    find_files,
    search_root,
)

_CLUTTER_PREFIXES = (".", "~$", "__MACOSX")
_CLUTTER_NAMES = {"Thumbs.db", "desktop.ini", "_SUCCESS"}


@dataclass(frozen=True, order=True)
class RecordFile(StoredFile):
    """`name` is the path below the folder searched, which stays the same if the folder moves."""

    name: str


class Scan(NamedTuple):
    files: list[RecordFile]
    unread: list[Location]


def scan_record_files(pattern: Pattern) -> Scan:
    """The files to read, sorted, and those passed over, which the user should be told of.

    Passed over are files of other types, and paths that start with `_` (the bookkeeping of a
    results folder). Hidden files and Office's lock files are in neither list.
    """
    root = search_root(pattern)
    scan = Scan([], [])
    for file in find_files(pattern):
        if file.location == root:
            reader_for(root)
            return Scan([RecordFile(root, file.size, file.stamp, root.name)], [])
        name = file.location.relative_to(root)
        parts = name.split("/")
        if parts[-1] in _CLUTTER_NAMES or any(p.startswith(_CLUTTER_PREFIXES) for p in parts):
            continue
        if is_readable(file.location) and not any(part.startswith("_") for part in parts):
            scan.files.append(RecordFile(file.location, file.size, file.stamp, name))
        else:
            scan.unread.append(file.location)
    if not scan.files:
        problem = MasmError if scan.unread else MissingFileError
        raise problem(f"{Location.of(pattern)} has no file that can be read ({FORMAT_NAMES}).")
    return scan


def find_record_files(pattern: Pattern) -> list[RecordFile]:
    return scan_record_files(pattern).files
