"""Telling the user what was passed over or assumed, when that is no reason to stop.

A notice is one sentence that names its file. It never quotes a record.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Notify = Callable[[str], None]

_listener: ContextVar[Notify] = ContextVar("listener")


def give_notice(message: str) -> None:
    """With no listener it is a logged warning, which Python shows on standard error by default."""
    _listener.get(logging.getLogger("masm_ray").warning)(message)


def ignore_notice(message: str) -> None:
    """For a glance at a file that is about to be read in full."""


@contextmanager
def notices_sent_to(listener: Notify) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
