"""`masm compact`."""

from datetime import datetime
from typing import Annotated

from typer import Argument, Option

from masm_ray.errors import MasmError


def compact(
    results: Annotated[str, Argument(help="The --results folder of 'masm serve'.")],
    day: Annotated[
        datetime | None, Option(formats=["%Y-%m-%d"], help="Merge only this day's files (UTC).")
    ] = None,
) -> None:
    """Merge the many small files that 'masm serve' writes. It is safe while the server runs."""
    from masm_ray.results.journal import Journal
    from masm_ray.storage import Location

    journal = Journal(Location.of(results))
    if not journal.exists():
        raise MasmError(f"{journal.location} is not a --results folder of 'masm serve'.")
    removed, added = journal.compact(day.date() if day else None)
    print(f"Merged {removed:,} files into {added:,}." if added else "There is nothing to merge.")
