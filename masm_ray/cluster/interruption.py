"""Ending a thread's blocking call with an error, from another thread."""

import ctypes
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def interruptible() -> Iterator[Callable[[Exception], None]]:
    """Give a function with which another thread makes this block raise an error.

    The error travels as a KeyboardInterrupt, the only one that Ray's blocking calls let through.
    Only the main thread takes signals, so any other stops when it next runs Python code.
    """
    thread, errors = threading.current_thread(), list[Exception]()
    is_main = thread is threading.main_thread()

    def interrupt(error: Exception) -> None:
        assert thread.ident is not None
        errors.append(error)
        if is_main:
            signal.pthread_kill(thread.ident, signal.SIGUSR2)
        else:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread.ident), ctypes.py_object(KeyboardInterrupt)
            )

    with ExitStack() as cleanup:
        if is_main:  # not SIGINT, which the program may handle or ignore
            previous = signal.signal(signal.SIGUSR2, signal.default_int_handler)
            cleanup.callback(signal.signal, signal.SIGUSR2, previous)
        try:
            yield interrupt
        except KeyboardInterrupt:
            if errors:
                raise errors[0] from None
            raise
