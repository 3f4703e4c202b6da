"""Progress bars, on standard error. Where that is a log, it gets a line now and then instead."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

SECONDS_BETWEEN_LOG_LINES = 30


def bar(doing: str, count: str) -> Progress:
    console = Console(stderr=True)
    columns = (TextColumn(doing), BarColumn(), TextColumn(count), TimeElapsedColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


@contextmanager
def counting(
    doing: str, things: str, report: Callable[[str], None], total: int | None = None
) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with how many `things` are done."""
    things = things if total is None else f"of {total:,} {things}"
    with bar(doing, f"{{task.completed:,}} {things}") as progress:
        task, last_line = progress.add_task("", total=total), time.monotonic()

        def show(done: int) -> None:
            nonlocal last_line
            progress.update(task, completed=done)
            if progress.disable and time.monotonic() > last_line + SECONDS_BETWEEN_LOG_LINES:
                report(f"{done:,} {things} so far")
                last_line = time.monotonic()

        yield show
