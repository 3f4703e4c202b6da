"""Notices tell the user what was skipped or assumed, when that is no reason to stop.

A notice is one sentence that names its file. It never quotes a record.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

Listener = Callable[[str], None]

_listener: ContextVar[Listener] = ContextVar("listener")


def give_notice(message: str) -> None:
    """Send it to the current listener, or log it as a warning if there is none."""
    _listener.get(logging.getLogger("masm_ray").warning)(message)


@contextmanager
def notices_sent_to(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def divert_notices[Item](
    items: Iterator[Item], listener: Listener = lambda _: None
) -> Iterator[Item]:
    """Yield the items, and send the notices that making them gives to `listener`, or drop them.

    The listener is unset between items, so it never gets the notices of the code that uses them.
    """
    while True:
        with notices_sent_to(listener):
            taken = list(islice(items, 1))
        if not taken:
            return
        yield taken.pop()
