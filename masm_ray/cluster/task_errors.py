"""Getting a user's error back out of the tracebacks that Ray wraps it in."""

from collections.abc import Iterator
from contextlib import contextmanager

from masm_ray.errors import MasmError


@contextmanager
def plain_task_errors() -> Iterator[None]:
    """Re-raise a MasmError from inside a Ray task or actor as it was first raised."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None:
            # Ray's wrapper subclasses the error it wraps, and holds the original as `cause`.
            # Ray Train's holds it as `controller_failure`.
            wrapped = getattr(cause, "cause", None) or getattr(cause, "controller_failure", None)
            if wrapped is None and isinstance(cause, MasmError):
                raise cause from None
            cause = wrapped or cause.__cause__
        raise
