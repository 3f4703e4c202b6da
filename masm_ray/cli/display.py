"""What commands show. Progress goes to standard error, and the outcome to standard output."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

if TYPE_CHECKING:
    from masm_ray.bulk import Summary
    from masm_ray.classifier.quality import Quality
    from masm_ray.training import keeper

SECONDS_BETWEEN_LOG_LINES = 30
LABELS_SHOWN = 8
_PROBLEMS_SHOWN = 5


def report(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _bar(doing: str, count: str) -> Progress:
    console = Console(stderr=True)
    columns = (TextColumn(doing), BarColumn(), TextColumn(count), TimeElapsedColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


@contextmanager
def training_progress(max_steps: int) -> Iterator[Callable[["keeper.Progress"], None]]:
    """Yield a function that moves a bar, and prints a line for each new validation."""
    with _bar("Training", "step {task.completed:,} of at most {task.total:,}") as bar:
        task, shown = bar.add_task("", total=max_steps), 0

        def show(progress: "keeper.Progress") -> None:
            nonlocal shown
            bar.update(task, completed=progress.step)
            for step, loss, accuracy in progress.curve[shown:]:
                said = "untrained" if loss is None else f"loss {loss:.3f}"
                report(f"Step {step:>5,}: {said}, validation accuracy {accuracy:.1%}")
                shown += 1

        yield show


@contextmanager
def progress_bar() -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the count of records done. A log gets occasional lines."""
    with _bar("Classifying", "{task.completed:,} records") as progress:
        task = progress.add_task("", total=None)
        last_line = time.monotonic()

        def show(done: int) -> None:
            nonlocal last_line
            progress.update(task, completed=done)
            if progress.disable and time.monotonic() > last_line + SECONDS_BETWEEN_LOG_LINES:
                report(f"{done:,} records so far")
                last_line = time.monotonic()

        yield show


def show_quality(quality: "Quality") -> None:
    from masm_ray.classifier.quality import wilson_interval

    if not quality.tested:
        print("There are no examples to estimate the accuracy from.")
        return
    low, high = wilson_interval(quality.right, quality.tested)
    print(
        f"Estimated accuracy: {quality.right / quality.tested:.0%} (95% interval {low:.0%} to "
        f"{high:.0%}), by cross-validation on {quality.tested:,} examples"
    )
    for one, other, count in quality.confused[:_PROBLEMS_SHOWN]:
        print(f"  Confused {count} times: {one} / {other}")
    for number, label, looks_like in quality.suspects[:_PROBLEMS_SHOWN]:
        print(f"  Example {number} is labelled {label}, but looks like {looks_like}")


def show_summary(summary: "Summary", out: str) -> None:
    if summary.files:
        _show_counts(summary)
    else:
        print("There is no new or changed file.")
    if summary.unchanged_files:
        print(f"Unchanged files, not read again: {summary.unchanged_files:,}")
    if summary.resumed:
        print(f"Records taken over from an unfinished run: {summary.resumed:,}")
    if summary.repeated_ids:
        some = ", ".join(repr(each[:40]) for each in summary.some_repeated_ids)
        print(f"Records with a repeated id, all kept: {summary.repeated_ids:,}, such as {some}")
    if summary.gone:
        fate = "dropped" if summary.pruned else "kept until you give --prune"
        print(f"Input files that are gone, their results {fate}: {len(summary.gone):,}")
        for path in summary.gone[:LABELS_SHOWN]:
            print(f"    {path}")
    if summary.statuses["rejected"]:
        print(f"Rejected records are listed in {summary.rejects}")
    print(f"Results are in {out}")


def _show_counts(summary: "Summary") -> None:
    where = "on Ray" if summary.on_ray else "without Ray"
    statuses = ", ".join(f"{count:,} {status}" for status, count in summary.statuses.most_common())
    print(
        f"Read {summary.read:,} records in {summary.seconds:.1f} s {where}: {statuses}. "
        f"The teacher answered {summary.by_teacher:,}."
    )
    for label, count in summary.labels.most_common(LABELS_SHOWN):
        print(f"{count:>11,}  {label}")
    if rest := summary.labels.most_common()[LABELS_SHOWN:]:
        print(f"{sum(count for _, count in rest):>11,}  in other classes")
    for reason, count in summary.reasons.most_common(LABELS_SHOWN):
        print(f"{count:>11,}  rejected: {reason}")
