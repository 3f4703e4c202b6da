"""`masm export`."""

from datetime import date, datetime
from enum import StrEnum
from functools import partial, reduce
from operator import and_
from typing import TYPE_CHECKING, Annotated

from typer import Option

from masm_ray.cli import options
from masm_ray.errors import MasmError

if TYPE_CHECKING:
    import pyarrow.compute as pc

    from masm_ray.storage import Location

_which = partial(Option, rich_help_panel="Which records")
_day = partial(_which, formats=["%Y-%m-%d"], metavar="DATE")


class Status(StrEnum):
    OK = "ok"
    REVIEW = "review"
    UNKNOWN = "unknown"
    REJECTED = "rejected"


def export(
    results: options.Results,
    out: Annotated[str, Option(help="A .csv, .jsonl, .parquet or .xlsx file.")],
    statuses: Annotated[
        list[Status] | None, _which("--status", help="Only those with this status; repeatable.")
    ] = None,
    classes: Annotated[
        list[str] | None,
        _which("--class", help="Only those of this class, or under this parent; repeatable."),
    ] = None,
    since: Annotated[datetime | None, _day(help="Only from this day on, as 2024-03-01.")] = None,
    until: Annotated[datetime | None, _day(help="Only up to this day, and including it.")] = None,
    date_column: Annotated[
        str | None,
        _which(help="The input's column with that date. By default the day of classifying (UTC)."),
    ] = None,
    sample: Annotated[
        int | None, _which(min=1, help="A random sample of so many, as an audit for 'masm report'.")
    ] = None,
    seed: Annotated[int, _which(min=0, max=2**32 - 1, help="Draws another --sample.")] = 0,
) -> None:
    """Write results beside the input's own columns, with a column for people's decisions."""
    first, last = since.date() if since else date.min, until.date() if until else date.max
    if sample and (statuses or classes or since or until):
        raise MasmError("An audit is of all the results, so --sample cannot go with a filter.")
    if date_column and not (since or until):
        raise MasmError("--date-column needs --since or --until.")
    if first > last:
        raise MasmError("--since is after --until.")

    import pyarrow.compute as pc

    from masm_ray.results.dates import classified_between
    from masm_ray.results.sheets.export import Period, export, export_sample
    from masm_ray.storage import Location

    folder = Location.of(results)
    filters = [pc.field("status").isin(list(map(str, statuses)))] if statuses else []
    filters += [_of_classes(folder, classes)] if classes else []
    if (since or until) and not date_column:
        filters.append(classified_between(folder, first, last))
    if sample:
        done = export_sample(folder, out, sample, seed)
    else:
        period = Period(date_column, first, last) if date_column else None
        done = export(folder, out, reduce(and_, filters) if filters else None, period=period)
    print(f"Wrote {done.rows:,} records to {out}")
    if done.without_text:
        print(
            f"{done.without_text:,} of them have no text or other columns of the input, because "
            "their records have been changed or removed since they were classified."
        )
    if sample:
        print(
            "Write the right class in the column 'decision' of every row, from the top, even where "
            "it is the label. Then give the file to masm decide, and run masm report."
        )


def _of_classes(results: Location, wanted: list[str]) -> pc.Expression:
    import pyarrow.compute as pc

    from masm_ray.results.classes import ClassNames, classes_of
    from masm_ray.results.decisions import DecisionLog

    history = DecisionLog(results).read()
    names = ClassNames(classes_of(results, history), history.rules)
    return pc.field("label").isin([name for each in wanted for name in names.under(each)])
