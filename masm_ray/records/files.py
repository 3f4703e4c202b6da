"""Which of the files that a user points at hold records."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records.formats import FORMAT_NAMES, is_readable, reader_for
from masm_ray.storage import (
    Location,
    MissingFileError,
    Pattern,
    StoredFile,
    find_files,
    search_root,
)

Patterns = Pattern | Sequence[os.PathLike[str] | Location]
NameTest = Callable[[Location], bool]

_IGNORED_PREFIXES = (".", "~$", "__MACOSX")
_IGNORED_NAMES = {"Thumbs.db", "desktop.ini", "_SUCCESS"}


@dataclass(frozen=True, order=True)
class RecordFile(StoredFile):
    """`name` is the path below the folder searched, which stays the same if the folder moves."""

    name: str


class Scan(NamedTuple):
    files: list[RecordFile]
    unread: list[Location]


class NothingReadableError(MasmError):
    def __init__(self, message: str, unread: Sequence[Location] = ()) -> None:
        super().__init__(message)
        self.unread = list(unread)


def scan_record_files(pattern: Pattern, also: NameTest | None = None) -> Scan:
    """The files to read, sorted, and the files that are skipped, which deserve a notice.

    Files of other types are skipped, and so are paths that start with `_` (a results folder's
    bookkeeping). Hidden files and Office's lock files are in neither list. A file of another type
    that is named by itself is an error, unless `also` accepts it.
    """
    root = search_root(pattern)
    scan = Scan([], [])
    for file in find_files(pattern):
        if file.location == root:
            if not (also and also(root)):
                reader_for(root)
            return Scan([RecordFile(root, file.size, file.stamp, root.name)], [])
        name = file.location.relative_to(root)
        parts = name.split("/")
        if parts[-1] in _IGNORED_NAMES or any(p.startswith(_IGNORED_PREFIXES) for p in parts):
            continue
        if is_readable(file.location) and not any(part.startswith("_") for part in parts):
            scan.files.append(RecordFile(file.location, file.size, file.stamp, name))
        else:
            scan.unread.append(file.location)
    if not scan.files:
        if not scan.unread:
            raise MissingFileError(f"{Location.of(pattern)} has no file that can be read.")
        raise NothingReadableError(
            f"{Location.of(pattern)} has no file that can be read ({FORMAT_NAMES}), only others "
            f"such as {scan.unread[0]}.",
            scan.unread,
        )
    return Scan(_deduplicated(scan.files), scan.unread)


def find_record_files(patterns: Patterns, also: NameTest | None = None) -> list[RecordFile]:
    """The files to read, each once. Every other file gets a notice."""
    files: dict[Location, RecordFile] = {}
    for pattern in paths_in(patterns) or []:
        scan = scan_record_files(pattern, also)
        tell_of_unread(scan.unread)
        files |= {file.location: file for file in scan.files if file.location not in files}
    return list(files.values())


def tell_of_unread(unread: Iterable[Location]) -> None:
    for location in unread:
        cause = "its path starts with _" if is_readable(location) else "its type cannot be read"
        give_notice(f"Passing over {location}, since {cause}.")


def paths_in(given: object) -> list[Location] | None:
    """The one path given, or a list of `Path` objects; None for anything else, such as texts."""
    if isinstance(given, str | os.PathLike | Location):
        return [Location.of(given)]
    if isinstance(given, list | tuple) and all(
        isinstance(p, os.PathLike | Location) for p in given
    ):
        return list(map(Location.of, given)) or None
    return None


def describe_paths(patterns: Patterns) -> str:
    return " and ".join(map(str, paths_in(patterns) or []))


def _deduplicated(files: list[RecordFile]) -> list[RecordFile]:
    """Drop a file that is another of the files, reached through a symbolic link."""
    alike = Counter((file.size, file.stamp) for file in files)
    names: dict[Location, RecordFile] = {}
    for file in files:
        real = file.location.resolved() if alike[file.size, file.stamp] > 1 else file.location
        if real not in names or real == file.location:
            names[real] = file
    return sorted(names.values(), key=lambda file: file.location.address)
