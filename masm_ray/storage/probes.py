"""Trying at the start of a long job what it will need to do at its end."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from masm_ray.errors import MasmError
from masm_ray.storage.backend import StoreUnreachableError
from masm_ray.storage.drafts import draft_name

if TYPE_CHECKING:
    from masm_ray.storage.location import Location


def check_can_write(folder: Location) -> None:
    with _probe(folder):
        pass


def check_can_commit(folder: Location) -> None:
    try:
        with _probe(folder, only_if_absent=True) as probe:
            try:
                probe.write_bytes(b"", only_if_absent=True)
            except FileExistsError:
                return
    except StoreUnreachableError:
        raise
    except MasmError as error:
        check_can_write(folder)  # If plain writes fail too, the condition is not the cause.
        raise _cannot_commit(folder, "refuses", f" {error}") from error
    raise _cannot_commit(folder, "ignores")


@contextmanager
def _probe(folder: Location, only_if_absent: bool = False) -> Iterator[Location]:
    """An empty file. Others overlook it as a draft, and leave it alone while it is new."""
    probe = folder / draft_name()
    probe.write_bytes(b"", only_if_absent)
    try:
        yield probe
    finally:
        probe.delete()


def _cannot_commit(folder: Location, habit: str, cause: str = "") -> MasmError:
    feature = "hard links" if folder.is_local else "conditional writes (If-None-Match)"
    return MasmError(
        f"Cannot commit results to {folder}: its storage {habit} {feature}, which keep two runs "
        f"from overwriting each other. Write to a folder elsewhere, or to one .parquet file.{cause}"
    )
