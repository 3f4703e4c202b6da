"""`masm report`."""

import json
from dataclasses import replace
from typing import Annotated

from typer import Option

from masm_ray.cli import options
from masm_ray.errors import MasmError


def report(
    results: options.Results,
    precision: Annotated[
        float, Option(help="The least share of the records filed unseen that must be right.")
    ] = 0.95,
    by: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Count by this column of the input too. Dates are counted by month, and 'month' "
            "is when the record was classified.",
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the report as JSON.")] = False,
    follow: Annotated[
        bool | None,
        Option(
            "--follow/--no-follow",
            help="Make the status 'ok' follow the threshold from now on, or stop following one.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Tell from an audit how accurate the results are, what can be filed, and the true counts.

    Draw the audit with 'masm export --sample 300', and give it back with 'masm decide'.
    """
    from masm_ray.cli.audit_tables import tabulated
    from masm_ray.results.audits import audit_report
    from masm_ray.results.audits.notes import VOID_THRESHOLD
    from masm_ray.results.decisions import DecisionLog
    from masm_ray.results.settling import settle
    from masm_ray.storage import Location

    location = Location.of(results)
    found = audit_report(location, precision, by)
    threshold = found.threshold_to_follow() if follow else None
    if threshold or follow is False:
        DecisionLog(location).follow(threshold)
        settle(location)
        notes = [note for note in found.notes if note != VOID_THRESHOLD]
        found = replace(found, following=threshold, notes=notes)
    print(json.dumps(found.as_json()) if as_json else tabulated(found, results))
    if follow and not threshold:
        raise MasmError("The audit supports no threshold to follow, so no status has changed.")
