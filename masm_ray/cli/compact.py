"""`masm compact`."""

from datetime import datetime
from typing import Annotated

from typer import Argument, Option

from masm_ray.errors import MasmError


def compact(
    results: Annotated[str, Argument(help="The --results folder of 'masm serve'.")],
    day: Annotated[
        datetime | None, Option(formats=["%Y-%m-%d"], help="One day, in UTC. By default all.")
    ] = None,
) -> None:
    """Merge the endpoint's small files of answers. It is safe while the endpoint runs."""
    from masm_ray.results.journal import Journal
    from masm_ray.storage import Location

    journal = Journal(Location.of(results))
    if not journal.exists():
        raise MasmError(f"{journal.location} is not a folder of the endpoint's answers.")
    removed, added = journal.compact(day.date() if day else None)
    print(f"Merged {removed:,} files into {added:,}")
