"""Files on this machine."""

import io
import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from masm_ray.errors import MasmError
from masm_ray.storage.backend import Entry, MissingFileError
from masm_ray.storage.drafts import create_draft, open_descriptor

_ABSENT = (FileNotFoundError, NotADirectoryError)


class LocalBackend:
    def stat(self, address: str) -> Entry | None:
        with explain_os_errors("read", address), suppress(*_ABSENT):
            status = os.stat(address)
            if stat.S_ISREG(status.st_mode):
                # Any program can set the time of modification back, but not that of the change.
                stamp = f"{status.st_mtime_ns} {status.st_ctime_ns}"
                return Entry(address, status.st_size, stamp)
        return None

    def is_folder(self, address: str) -> bool:
        return os.path.isdir(address)

    def walk(self, address: str, ancestors: tuple[str, ...] = ()) -> Iterator[Entry]:
        real = os.path.realpath(address)
        if real in ancestors:  # A link back to a folder above.
            return
        children = []
        with explain_os_errors("list", address), suppress(*_ABSENT):
            children = list(os.scandir(address))
        for child in children:
            if child.is_dir():
                yield from self.walk(child.path, (*ancestors, real))
            elif entry := self.stat(child.path):
                yield entry

    def read(self, address: str) -> bytes:
        with self.open_input(address) as stream:
            return stream.read()

    def read_ranges(self, address: str, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
        with self.open_input(address) as stream, explain_os_errors("read", address):
            descriptor = stream.fileno()
            size = os.fstat(descriptor).st_size  # `pread` allocates all that it is asked for.
            return [os.pread(descriptor, max(min(end, size) - at, 0), at) for at, end in ranges]

    @contextmanager
    def open_input(self, address: str, read_ahead: bool = True) -> Iterator[BinaryIO]:
        """The system decides how far to read ahead."""
        with explain_os_errors("read", address):
            try:
                raw = _NamedFile(address, "r")
            except _ABSENT:
                raise MissingFileError.at(address) from None
        raw.address = address
        with io.BufferedReader(raw) as stream:
            yield stream

    @contextmanager
    def open_output(self, address: str, only_if_absent: bool) -> Iterator[BinaryIO]:
        folder = os.path.dirname(address)
        if os.path.isdir(address):
            raise MasmError(f"Cannot write {address}: it is a folder.")
        with explain_os_errors("write", address):
            _make_folder(folder)
            draft, descriptor = create_draft(folder)
        try:
            with suppress(OSError):  # A file that was private stays private.
                shutil.copymode(address, draft)
            raw = _NamedFile(descriptor, "w", closefd=False)
            raw.address = address
            with io.BufferedWriter(raw) as stream:
                yield stream
            with explain_os_errors("write", address):
                os.fsync(descriptor)
                won = _publish(draft, address, only_if_absent)
            if not won:
                raise FileExistsError(address)
        finally:
            os.close(descriptor)
            with suppress(OSError):
                os.unlink(draft)

    def delete(self, address: str) -> None:
        with explain_os_errors("delete", address), suppress(*_ABSENT):
            if os.path.isdir(address) and not os.path.islink(address):
                shutil.rmtree(address)
            else:
                os.unlink(address)

    def move(self, address: str, target: str) -> None:
        with explain_os_errors("write", target):
            _make_folder(os.path.dirname(target))
            try:
                _publish(address, target, only_if_absent=False)
            except FileNotFoundError:
                raise MissingFileError.at(address) from None


class _NamedFile(io.FileIO):
    """Explains its own errors, such as a full disk, but not those of the code that uses it."""

    address: str

    def readinto(self, buffer: Any) -> int | None:
        with explain_os_errors("read", self.address):
            return super().readinto(buffer)

    def write(self, data: Any) -> int:
        with explain_os_errors("write", self.address):
            return super().write(data)


@contextmanager
def explain_os_errors(action: str, address: str) -> Iterator[None]:
    """Raise an `OSError` as a `MasmError` that names the file."""
    try:
        yield
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise MasmError(f"Cannot {action} {address}: {cause}.") from error


def _make_folder(folder: str) -> None:
    if os.path.isfile(folder):
        raise MasmError(f"Cannot write into {folder}: it is a file, not a folder.")
    if not os.path.isdir(folder):
        _make_folder(os.path.dirname(folder))
        os.makedirs(folder, exist_ok=True)
        _sync_folder(os.path.dirname(folder))


def _publish(draft: str, address: str, only_if_absent: bool) -> bool:
    try:
        (os.link if only_if_absent else os.replace)(draft, address)
    except FileExistsError:
        return False
    _sync_folder(os.path.dirname(address))
    return True


def _sync_folder(folder: str) -> None:
    # Some network file systems cannot sync a folder.
    with suppress(OSError), open_descriptor(folder) as descriptor:
        os.fsync(descriptor)
