"""Environment variables, which are how Ray's processes take many of their settings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def environment_variables(**variables: str) -> Iterator[None]:
    """Set these inside the block. Afterwards undo every change, including any that Ray made."""
    original = dict(os.environ)
    try:
        os.environ.update(variables)
        yield
    finally:
        os.environ.clear()
        os.environ.update(original)
