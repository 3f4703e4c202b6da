"""Drafts are temporary files and folders. They may hold record text, so none may linger.

A writer locks its draft, and the system drops the lock when the process dies. So any later process
can tell a killed writer's draft from one in use, and remove it.
"""

import fcntl
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

UNFINISHED_PREFIX = "_unfinished-"  # Readers of Parquet folders skip names that start with "_".
_SCRATCH_PREFIX = "masm-scratch-"
_SECONDS_TO_LOCK = 60


def draft_name() -> str:
    return UNFINISHED_PREFIX + secrets.token_hex(8)


def create_draft(folder: str) -> tuple[str, int]:
    """A new file's path and descriptor. It counts as in use until the descriptor is closed."""
    path = os.path.join(folder, draft_name())
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    _lock(descriptor)
    return path, descriptor


@contextmanager
def open_descriptor(path: str | Path, flags: int = 0) -> Iterator[int]:
    """Open a file or a folder for reading. Python's `open` refuses a folder."""
    descriptor = os.open(path, os.O_RDONLY | flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private temporary folder. Making one removes those that killed processes left."""
    remove_abandoned_scratch()
    with (
        tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX) as folder,
        open_descriptor(folder) as descriptor,
    ):
        _lock(descriptor)
        yield Path(folder)


def remove_abandoned_scratch() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_SCRATCH_PREFIX}*"):
        _remove_if_abandoned(folder)


def remove_abandoned_drafts(folder: Path, recursive: bool) -> None:
    pattern = UNFINISHED_PREFIX + "[0-9a-f]" * 16
    for draft in folder.rglob(pattern) if recursive else folder.glob(pattern):
        _remove_if_abandoned(draft)


def _lock(descriptor: int) -> None:
    with suppress(OSError):  # Where a file system has no locks, nobody removes drafts either.
        fcntl.flock(descriptor, fcntl.LOCK_EX)


def _remove_if_abandoned(path: Path) -> None:
    with suppress(OSError), open_descriptor(path, os.O_NOFOLLOW | os.O_NONBLOCK) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        status, is_folder = os.fstat(descriptor), path.is_dir()
        is_empty = not (os.listdir(descriptor) if is_folder else status.st_size)
        # A writer creates its draft a moment before it can lock it.
        if not is_empty or time.time() > status.st_mtime + _SECONDS_TO_LOCK:
            (shutil.rmtree if is_folder else os.unlink)(path)
