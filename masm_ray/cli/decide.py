"""`masm decide`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from masm_ray.cli import llm_options, options
from masm_ray.cli.display import report
from masm_ray.errors import MasmError

if TYPE_CHECKING:
    from masm_ray.results.sheets.deciding import SheetOutcome

_LINES_SHOWN = 10


def decide(
    context: Context,
    results: options.Results,
    sheet: Annotated[
        str | None,
        Argument(help="A file from 'masm export', with classes in its column 'decision'."),
    ] = None,
    by: options.By = None,
    new_classes: Annotated[
        bool, Option("--new-classes", help="Take a name that is no class for a new class.")
    ] = False,
    overrule: Annotated[
        bool, Option("--overrule", help="Replace what other people decided on the same records.")
    ] = False,
    withdraw: Annotated[
        list[str] | None,
        Option(metavar="ID", help="Take back the decision on this id or record; repeatable."),
    ] = None,
    history: Annotated[
        str | None, Option(metavar="FILE", help="Write who decided what and when to this file.")
    ] = None,
    llm: Annotated[
        str | None,
        llm_options.option(
            metavar="URL",
            help="An OpenAI-compatible server, for a second opinion on the most doubtful records. "
            "This SENDS their text.",
        ),
    ] = None,
    llm_model: llm_options.Model = None,
    budget: Annotated[
        int | None,
        llm_options.option(min=1, help="The most calls to make: one a record, and any retries."),
    ] = None,
    about: llm_options.About = None,
    llm_concurrency: llm_options.Concurrency = None,
    llm_timeout: llm_options.Timeout = None,
    llm_replies: llm_options.Replies = None,
    encoding: options.Encoding = None,
) -> None:
    """Record people's decisions, or a language model's second opinions.

    With RESULTS alone, it writes the decisions made on the page into the Parquet files.
    """
    model = llm_options.chosen_llm(context)
    if sum(map(bool, (sheet, withdraw, model))) > 1:
        raise MasmError("Give only one of a sheet, --withdraw and --llm.")
    if bool(sheet or withdraw) != (by is not None):
        raise MasmError("A sheet or --withdraw needs --by NAME, and nothing else takes it.")
    if bool(model) != bool(budget):
        raise MasmError("--llm and --budget go together.")

    from masm_ray.results.second_opinion import ask_second_opinion
    from masm_ray.results.settling import settle
    from masm_ray.results.sheets.deciding import decide_sheet
    from masm_ray.results.sheets.export import export_history
    from masm_ray.results.snapshot import ResultsSnapshot
    from masm_ray.results.withdrawal import withdraw_decisions
    from masm_ray.storage import Location

    folder = Location.of(results)
    ResultsSnapshot(folder)  # Refuse any other folder before a decision is stored in it.
    if sheet and by is not None:
        settings = {"new_classes": new_classes, "overrule": overrule}
        _show(decide_sheet(folder, sheet, by, encoding=encoding, **settings))
    elif withdraw and by is not None:
        print(f"Withdrew {withdraw_decisions(folder, withdraw, by):,} decisions.")
    elif model:
        given = ask_second_opinion(folder, replace(model, budget=budget), report)
        print(f"Recorded {given.recorded:,} second opinions. {given.changed:,} changed the label.")
    settle(folder)
    print(f"The Parquet files in {results} are up to date with the decisions.")
    if history:
        print(f"Wrote {export_history(folder, history):,} events to {history}")


def _show(outcome: SheetOutcome) -> None:
    again = outcome.decisions - outcome.recorded
    known = f" {again:,} more were there already." if again else ""
    print(f"Recorded {outcome.recorded:,} decisions.{known}")
    if outcome.new_classes:
        print(f"New classes: {', '.join(outcome.new_classes)}")
    if lines := outcome.lines_not_found:
        shown = ", ".join(map(str, lines[:_LINES_SHOWN])) + ", ..." * (len(lines) > _LINES_SHOWN)
        print(
            f"{len(lines):,} were left out, because their records have been edited or pruned since "
            f"the export: see lines {shown}"
        )
