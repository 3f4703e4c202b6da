"""A set of files saved as one versioned folder, and replaced atomically.

<where>/<kind>.json     names the current version; replacing it is the commit
<where>/<version>/...   the files, in a folder named by a hash of their content
"""

import hashlib
import json
import re
from typing import Any

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.storage.backend import MissingFileError
from masm_ray.storage.drafts import UNFINISHED_PREFIX
from masm_ray.storage.location import Location
from masm_ray.storage.search import Pattern

Bundle = dict[str, pa.Buffer]

_VERSION = re.compile(r"[0-9a-f]{12}")
# Written first, it marks a folder as ours even if the first save into it is killed.
_CLAIM = ".masm-{kind}"


def bundle_version(bundle: Bundle) -> str:
    """A short hash of the names and content of the files."""
    digest = hashlib.sha256()
    for name, content in sorted(bundle.items()):
        digest.update(f"{name}\0{len(content)}\0".encode())
        digest.update(content)
    return digest.hexdigest()[:12]


def nested(folder: str, bundle: Bundle) -> Bundle:
    return {folder + name: content for name, content in bundle.items()}


def unnested(folder: str, bundle: Bundle) -> Bundle:
    return {name[len(folder) :]: file for name, file in bundle.items() if name.startswith(folder)}


def check_bundle_destination(where: Pattern, kind: str) -> None:
    """Before the work that makes a bundle, refuse a place where it could not be saved."""
    folder = Location.of(where)
    _check_holds_nothing_else(folder, kind)
    if not folder.is_local:  # On a disk it would leave a folder, even if the work then fails.
        folder.check_can_write()


def _check_holds_nothing_else(folder: Location, kind: str) -> None:
    if folder.as_file():
        raise MasmError(f"Cannot save a {kind} to {folder}: it is a file, not a folder.")
    if (folder / _CLAIM.format(kind=kind)).as_file():
        return
    if any(not f.location.name.startswith(UNFINISHED_PREFIX) for f in folder.list_files()):
        try:
            _read_index(folder, kind)
        except MasmError:
            raise MasmError(
                f"Cannot save a {kind} to {folder}: the folder holds other files, so choose a new "
                "or empty one."
            ) from None


def claim_bundle_folder(folder: Location, kind: str) -> None:
    """Mark the folder as this program's, so that it may write there before the first save."""
    _check_holds_nothing_else(folder, kind)
    (folder / _CLAIM.format(kind=kind)).write_bytes(b"")
    folder.remove_abandoned_drafts(recursive=True)


def save_bundle(bundle: Bundle, where: Pattern, kind: str, format_version: int) -> None:
    """Make `bundle` the current version. The previous one stays, and can be restored."""
    folder = Location.of(where)
    claim_bundle_folder(folder, kind)
    version = bundle_version(bundle)
    for name, content in bundle.items():
        (folder / version / name).write_bytes(memoryview(content))
    _make_current(bundle, version, folder, kind, format_version)


def restore_bundle(where: Pattern, kind: str, version: str | None = None) -> str:
    """Make the previous version current, and return it. Restoring again undoes that.

    With the `version` to go back to, doing it twice does no harm.
    """
    folder = Location.of(where)
    index = _read_index(folder, kind)
    if not (version := version or next(iter(index["earlier_versions"]), None)):
        raise MasmError(f"{folder} has no earlier version of the {kind} to restore.")
    bundle, version = load_bundle(folder, kind, index["format_version"], version)
    _make_current(bundle, version, folder, kind, index["format_version"])
    return version


def _make_current(
    bundle: Bundle, version: str, folder: Location, kind: str, format_version: int
) -> None:
    history = [other for other in saved_versions(folder, kind) if other != version]
    index = {
        "kind": kind,
        "format_version": format_version,
        "version": version,
        "earlier_versions": history[:1],
        "files": {name: len(content) for name, content in sorted(bundle.items())},
    }
    (folder / f"{kind}.json").write_bytes(json.dumps(index, indent=2).encode() + b"\n")
    for stale in history[1:]:
        (folder / stale).delete()


def load_bundle(
    where: Pattern, kind: str, format_version: int, version: str | None = None
) -> tuple[Bundle, str]:
    """The files (memory-mapped when local), checked against their hash, and their version.

    That is the current one, unless `version` names another of `saved_versions`.
    """
    folder = Location.of(where)
    index = _read_index(folder, kind, format_version)
    version = version or index["version"]
    if version not in (index["version"], *index["earlier_versions"]):
        raise MasmError(f"{folder} does not have version {version} of the {kind}.")
    names = index["files"] if version == index["version"] else _names_in(folder / version)
    try:
        bundle = {name: _read_buffer(folder / version / name) for name in names}
    except MissingFileError as error:
        raise MasmError(f"The {kind} in {folder} is damaged: {error}") from error
    if bundle_version(bundle) != version:
        raise MasmError(f"The {kind} in {folder} is damaged: its files differ from those saved.")
    return bundle, version


def current_version(folder: Location, kind: str) -> str | None:
    """The version that `load_bundle` would give, or None if there is none."""
    return next(iter(saved_versions(folder, kind)), None)


def saved_versions(folder: Location, kind: str) -> list[str]:
    """The current version and the one before it, as far as there are any."""
    try:
        index = _read_index(folder, kind)
    except _UnusableIndexError:
        return []
    return [index["version"], *index["earlier_versions"]]


def delete_bundle(folder: Location, kind: str) -> None:
    """The index goes first, so that nobody finds a part of the bundle."""
    (folder / f"{kind}.json").delete()
    folder.delete()


class _UnusableIndexError(MasmError):
    """The index is missing or damaged, as opposed to out of reach."""


def _read_index(folder: Location, kind: str, newest_format: int | None = None) -> dict[str, Any]:
    try:
        index: dict[str, Any] = json.loads((folder / f"{kind}.json").read_bytes())
        if newest_format is not None and index["format_version"] > newest_format:
            raise MasmError(
                f"The {kind} in {folder} was saved by a newer masm-ray (format "
                f"{index['format_version']}; this one reads up to {newest_format}), so upgrade."
            )
        versions = [index["version"], *index["earlier_versions"]]
        stays_inside = all(".." not in name.split("/") for name in index["files"])
        if index["kind"] == kind and stays_inside and all(map(_VERSION.fullmatch, versions)):
            return index
    except MissingFileError:
        raise _UnusableIndexError(_describe_absence(folder, kind)) from None
    except ValueError, KeyError, TypeError, AttributeError:
        pass
    raise _UnusableIndexError(f"The {kind} in {folder} is damaged: {kind}.json is not valid.")


def _describe_absence(folder: Location, kind: str) -> str:
    if not folder.exists():
        return f"There is no {kind} at {folder}: it does not exist."
    prefix = _CLAIM.format(kind="")
    for file in folder.list_files():
        name = file.location.relative_to(folder)
        if name.startswith(prefix) and name != prefix + kind:
            return f"{folder} holds a {name.removeprefix(prefix)}, not a {kind}."
    return f"{folder} is not a saved {kind}: it has no {kind}.json."


def _names_in(folder: Location) -> list[str]:
    files = (file.location for file in folder.list_files())
    return [f.relative_to(folder) for f in files if not f.name.startswith(UNFINISHED_PREFIX)]


def _read_buffer(location: Location) -> pa.Buffer:
    with location.open_input() as stream:
        if not location.is_local:
            return pa.py_buffer(stream.read())
        with pa.memory_map(str(location)) as mapped:
            return mapped.read_buffer()
