"""What `Location` needs from a kind of storage."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import BinaryIO, NamedTuple, Protocol

from masm_ray.errors import MasmError


class MissingFileError(MasmError):
    """The file to read does not exist."""

    @classmethod
    def at(cls, address: str) -> MissingFileError:
        return cls(f"{address} does not exist.")


class AccessDeniedError(MasmError):
    """The store's policy forbids the request."""


class StoreUnreachableError(MasmError):
    """The server gave no answer, for as long as we were willing to retry."""


class Entry(NamedTuple):
    address: str
    size: int
    stamp: str


class Backend(Protocol):
    """See the methods of `Location` for what each operation promises."""

    def stat(self, address: str) -> Entry | None: ...

    def is_folder(self, address: str) -> bool: ...

    def walk(self, address: str) -> Iterator[Entry]: ...

    def read(self, address: str) -> bytes: ...

    def read_ranges(self, address: str, ranges: Sequence[tuple[int, int]]) -> list[bytes]: ...

    def open_input(self, address: str, read_ahead: bool) -> AbstractContextManager[BinaryIO]: ...

    def open_output(
        self, address: str, only_if_absent: bool
    ) -> AbstractContextManager[BinaryIO]: ...

    def delete(self, address: str) -> None: ...

    def move(self, address: str, target: str) -> None: ...
