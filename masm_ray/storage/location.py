"""A path that is either local or on S3."""

import os
import posixpath
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from masm_ray.errors import MasmError
from masm_ray.storage import probes
from masm_ray.storage.backend import Backend
from masm_ray.storage.drafts import remove_abandoned_drafts
from masm_ray.storage.local import LocalBackend

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")


@dataclass(frozen=True, order=True)
class Location:
    """A file or folder, by its absolute path or `s3://` address. Build one with `Location.of`.

    A failure to read or write raises `MasmError`; a missing file, its subclass `MissingFileError`.
    """

    address: str

    @classmethod
    def of(cls, where: str | os.PathLike[str] | Location) -> Location:
        if isinstance(where, Location):
            return where
        given = os.fspath(where)
        if not given:
            raise MasmError("A path is empty.")
        scheme = _SCHEME.match(given)
        if scheme is None:
            return cls(os.path.abspath(os.path.expanduser(given)))
        if scheme[1].lower() != "s3":
            raise MasmError(f"{scheme[0]} is not supported: give a local path or an s3:// address.")
        bucket_and_key = given[scheme.end() :].rstrip("/")
        if not bucket_and_key.partition("/")[0]:
            raise MasmError(f"{given} names no bucket.")
        return cls(f"s3://{bucket_and_key}")

    def __str__(self) -> str:
        return self.address

    def __truediv__(self, name: str) -> Location:
        return Location(f"{self.address.rstrip('/')}/{name.strip('/')}")

    @property
    def is_local(self) -> bool:
        return not self.address.startswith("s3://")

    @property
    def name(self) -> str:
        return posixpath.basename(self.address)

    @property
    def parent(self) -> Location:
        is_bucket = not self.is_local and self.address.count("/") == 2
        return self if is_bucket else Location(posixpath.dirname(self.address))

    @property
    def path(self) -> Path:
        """The local path."""
        if not self.is_local:
            raise ValueError(f"{self} is not local")
        return Path(self.address)

    def resolved(self) -> Location:
        """With symbolic links followed."""
        return Location(os.path.realpath(self.address)) if self.is_local else self

    def is_inside(self, folder: Location) -> bool:
        return self.address.startswith((folder / "").address)

    def relative_to(self, folder: Location) -> str:
        if not self.is_inside(folder):
            raise ValueError(f"{self} is not inside {folder}")
        return self.address.removeprefix((folder / "").address)

    def as_file(self) -> StoredFile | None:
        """The file here, or None if there is a folder or nothing."""
        entry = self._backend.stat(self.address)
        return entry and StoredFile(self, entry.size, entry.stamp)

    def exists(self) -> bool:
        """Whether there is a file or a folder here."""
        return self.as_file() is not None or self._backend.is_folder(self.address)

    def list_files(self) -> list[StoredFile]:
        """Every file below this folder, at any depth, sorted; none if there is no such folder."""
        entries = sorted(self._backend.walk(self.address))
        return [StoredFile(Location(address), size, stamp) for address, size, stamp in entries]

    def open_input(self, read_ahead: bool = True) -> AbstractContextManager[BinaryIO]:
        """A seekable binary stream, for a `with` block. To skip about in it, don't read ahead."""
        return self._backend.open_input(self.address, read_ahead)

    def open_output(self, only_if_absent: bool = False) -> AbstractContextManager[BinaryIO]:
        """A binary stream whose content appears here, whole, when the `with` block succeeds.

        With `only_if_absent`, one of several writers wins and the others get `FileExistsError`.
        """
        return self._backend.open_output(self.address, only_if_absent)

    def read_bytes(self) -> bytes:
        """The whole of one version of the file, even while it is being replaced."""
        return self._backend.read(self.address)

    def read_ranges(self, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
        """`content[start:end]` for each range, all from one version of the file."""
        if not all(0 <= start <= end for start, end in ranges):
            raise ValueError("a range must have 0 <= start <= end")
        return self._backend.read_ranges(self.address, ranges) if ranges else []

    def write_bytes(self, data: bytes | memoryview, only_if_absent: bool = False) -> None:
        with self.open_output(only_if_absent) as stream:
            stream.write(data)

    def check_can_write(self) -> None:
        """Raise unless a file can be written to this folder and deleted. It leaves no file."""
        probes.check_can_write(self)

    def check_can_commit(self) -> None:
        """As `check_can_write`, and `only_if_absent` must hold here too."""
        probes.check_can_commit(self)

    def remove_abandoned_drafts(self, recursive: bool = False) -> None:
        """Remove what killed writers left in this folder. S3 shows nothing of such a write."""
        if self.is_local:
            remove_abandoned_drafts(self.path, recursive)

    def delete(self) -> None:
        """Remove this file, or this folder with all in it. It need not exist."""
        self._backend.delete(self.address)

    def move_to(self, other: Location) -> None:
        """Move this file to the same kind of storage, atomically replacing any file there."""
        if self.is_local != other.is_local:
            raise ValueError(f"cannot move {self} to {other}")
        if self != other:
            self._backend.move(self.address, other.address)

    @property
    def _backend(self) -> Backend:
        if self.is_local:
            return LocalBackend()
        from masm_ray.storage.s3 import S3Backend  # boto3 is slow to import

        return S3Backend()


@dataclass(frozen=True, order=True)
class StoredFile:
    """A file as it was when listed. `stamp` (its times, or its ETag) changes when it does."""

    location: Location
    size: int
    stamp: str
