"""The files that a user means by a file, a folder or a glob."""

import os
import re
from fnmatch import fnmatchcase

from masm_ray.storage.backend import AccessDeniedError, MissingFileError
from masm_ray.storage.location import Location, StoredFile

Pattern = str | os.PathLike[str] | Location

_WILDCARD = re.compile(r"[*?\[]")


def find_files(pattern: Pattern) -> list[StoredFile]:
    """The file named, or all files below a folder, or those a glob matches; sorted, never none.

    `*` stays within one folder and `**` crosses any number. A glob that matches a folder takes
    all of it. A name that exists is never read as a glob, so `cases [2024].csv` works.
    """
    location = Location.of(pattern)
    root = search_root(location)
    if root == location and (file := location.as_file()):
        return [file]
    files = root.list_files()
    if root != location:
        glob = location.relative_to(root).split("/")
        files = [f for f in files if _matches(f.location.relative_to(root).split("/"), glob)]
        if not files:
            raise MissingFileError(f"No file matches {location}.")
    if files:
        return files
    if location.exists():
        raise MissingFileError(f"The folder {location} is empty.")
    raise MissingFileError.at(str(location))


def search_root(pattern: Pattern) -> Location:
    """The file or folder named, or the deepest folder that holds all matches of a glob."""
    root = Location.of(pattern)
    while _WILDCARD.search(str(root)) and root.parent != root and not _exists(root):
        root = root.parent
    return root


def _exists(location: Location) -> bool:
    try:
        return location.exists()
    except AccessDeniedError:
        if "*" in str(location):  # SeaweedFS matches no name with a `*` in it to a policy's `*`.
            return False
        raise


def _matches(names: list[str], glob: list[str]) -> bool:
    if not glob:
        return True
    if glob[0] == "**":
        return any(_matches(names[skipped:], glob[1:]) for skipped in range(len(names)))
    return bool(names) and fnmatchcase(names[0], glob[0]) and _matches(names[1:], glob[1:])
