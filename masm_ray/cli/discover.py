"""`masm discover`."""

from typing import Annotated

from typer import Argument, Context, Option

from masm_ray.cli import llm_options, options
from masm_ray.cli.display import report
from masm_ray.llm.settings import KEY_VARIABLE

_Address = Annotated[
    str | None,
    Option(
        metavar="URL",
        help="An OpenAI-compatible server, such as http://localhost:8080/v1, that will propose a "
        f"name for each group. This SENDS the groups' keywords. Put any key in {KEY_VARIABLE}.",
        rich_help_panel="A large language model (optional)",
    ),
]


def discover(
    context: Context,
    records: Annotated[str, Argument(help="Unlabelled records: a file, folder, glob or s3://.")],
    out: Annotated[str, Option(help="A new .xlsx, .csv, .jsonl or .parquet file.")],
    classifier: Annotated[
        str | None,
        Option(help="A classifier saved by 'masm fit'. Only what fits no class is grouped."),
    ] = None,
    groups: Annotated[
        int | None, Option(min=1, help="How many groups. By default the records decide.")
    ] = None,
    encoder: options.Encoder = None,
    model: options.Model = None,
    seed: options.Seed = 0,
    llm: _Address = None,
    llm_model: llm_options.Model = None,
    about: llm_options.About = None,
    language: llm_options.Language = None,
    llm_budget: llm_options.Budget = None,
    llm_concurrency: llm_options.Concurrency = None,
    llm_timeout: llm_options.Timeout = None,
    llm_replies: llm_options.Replies = None,
    id_column: options.IdColumn = None,
    text_columns: options.TextColumns = None,
    encoding: options.Encoding = None,
) -> None:
    """Group unlabelled records, and write a sheet on which to name the groups for 'masm fit'."""
    language_model = llm_options.chosen_llm(context)

    from masm_ray.records.sheet import check_new_sheet
    from masm_ray.storage import Location

    check_new_sheet(out)

    from masm_ray import discovery

    found = discovery.discover(
        Location.of(records),
        classifier,
        groups,
        language_model,
        columns=options.columns_from(id_column, text_columns, None, encoding),
        encoder=encoder,
        model=model,
        seed=seed,
        report=report,
    )
    if not found.groups:
        print(f"No group of the {len(found.texts):,} records is new, so {out} was not written.")
        return
    found.write_sheet(out)
    count, grouped = len(found.groups), sum(group.size for group in found.groups)
    held = f"{grouped:,} of the {len(found.texts):,}" if classifier else f"{grouped:,}"
    print(f"Wrote {count:,} group{'s' * (count > 1)}, from {held} sampled records, to {out}.")
    print("Name each group that you want as a class, in the label column of one of its rows.")
    given = "the sheet and your other examples" if classifier else "the sheet"
    print(f"Then give 'masm fit' {given}, with these records as its --corpus.")
