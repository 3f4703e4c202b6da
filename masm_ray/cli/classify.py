"""`masm classify`."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from typer import Argument, Context, Option

from masm_ray.cli import llm_options, options
from masm_ray.cli.display import report, show_quality
from masm_ray.effort import Effort
from masm_ray.errors import MasmError
from masm_ray.progress import counting

_results = partial(Option, rich_help_panel="Results")
_later = partial(Option, rich_help_panel="Later runs into the same --out folder")


def classify(
    context: Context,
    records: Annotated[
        str, Argument(help="The records to classify: a file, folder, glob or s3:// address.")
    ],
    out: Annotated[
        str,
        Option(help="A .csv, .jsonl, .parquet or .xlsx file, or a folder that each run adds to."),
    ],
    examples: Annotated[
        list[str] | None,
        Option(help="A table of text and label to fit a classifier on first; repeatable."),
    ] = None,
    classifier: Annotated[str | None, Option(help="A classifier saved by 'masm fit'.")] = None,
    effort: Annotated[Effort, Option(help=options.EFFORT_HELP)] = Effort.BALANCED,
    top_k: Annotated[int, _results(help="List this many classes for each record, best first.")] = 1,
    reasons: Annotated[
        bool, _results("--reasons", help="Add each answer's key words and most similar examples.")
    ] = False,
    max_rejected: Annotated[
        float | None,
        _results(
            min=0, max=1, help="Fail if a larger share of records is unusable. Default: 0.25."
        ),
    ] = None,
    reclassify: Annotated[
        bool, _later("--reclassify", help="Classify all files again, as with a new classifier.")
    ] = False,
    from_now: Annotated[
        bool,
        _later("--from-now", help="Use a new classifier for new records, and keep what is filed."),
    ] = False,
    accept_worse: Annotated[
        bool, _later("--accept-worse", help="Use a new classifier even if it seems worse.")
    ] = False,
    restore: Annotated[
        bool, _later("--restore", help="Go back to the previous classifier, from now on.")
    ] = False,
    prune: Annotated[
        bool, _later("--prune", help="Delete the results of records that have left the input.")
    ] = False,
    force: Annotated[bool, _later("--force", help="Let --prune delete most results.")] = False,
    labels: options.Labels = None,
    multi_label: options.MultiLabel = None,
    encoder: options.Encoder = None,
    model: options.Model = None,
    seed: options.Seed = 0,
    llm: llm_options.Address = None,
    llm_model: llm_options.Model = None,
    about: llm_options.About = None,
    language: llm_options.Language = None,
    llm_invented: llm_options.Invented = None,
    llm_labels: llm_options.Labels = None,
    llm_budget: llm_options.Budget = None,
    llm_concurrency: llm_options.Concurrency = None,
    llm_timeout: llm_options.Timeout = None,
    llm_replies: llm_options.Replies = None,
    id_column: options.IdColumn = None,
    text_columns: options.TextColumns = None,
    label_column: options.LabelColumn = None,
    parent_column: options.ParentColumn = None,
    encoding: options.Encoding = None,
    use_ray: options.UseRay = None,
    address: options.Address = None,
    workers: options.Workers = None,
) -> None:
    """Label each record, with a saved classifier or straight from examples."""
    if (examples and classifier) or not (examples or labels or classifier):
        raise MasmError("Give either --examples or --classifier.")
    language_model = llm_options.chosen_llm(context)
    if classifier is not None and (labels or encoder or model or seed or llm):
        raise MasmError(
            "--labels, --encoder, --model, --llm and --seed need --examples, not --classifier."
        )
    if classifier is not None and multi_label is not None:
        raise MasmError(
            "--multi-label and --single-label need --examples: a --classifier keeps the mode that "
            "it was fitted in."
        )

    from masm_ray.bulk import BulkJob, FitRequest, IncompleteResultsError
    from masm_ray.cli.run_summary import show_summary
    from masm_ray.reports.run_report import write_report

    columns = options.columns_from(id_column, text_columns, label_column, encoding, parent_column)
    job = BulkJob(
        records,
        out,
        columns=columns,
        effort=effort,
        top_k=top_k,
        reasons=reasons,
        reclassify=reclassify,
        from_now=from_now,
        restore=restore,
        accept_worse=accept_worse,
        prune=prune,
        force=force,
        max_rejected=max_rejected,
        use_ray=use_ray,
        address=address,
        workers=workers,
        other_inputs=[*(examples or []), *(labels or [])],
    )
    if classifier:
        fitted = job.load(classifier, report)
    else:
        example_files = options.locations(examples)
        label_files = options.locations(labels)
        request = FitRequest(
            example_files, label_files, encoder, model, seed, language_model, multi_label
        )
        fitted = job.fit(request, report)
        show_quality(fitted, example_files, replace(columns, parent=None))
    incomplete = None
    try:
        with counting("Classifying", "records", report) as show_progress:
            summary = job.run(fitted, show_progress, report)
    except IncompleteResultsError as error:
        summary, incomplete = error.summary, error
    show_summary(summary, out)
    if summary.read:
        print(f"The report is {write_report(summary, fitted.corpus_counts, job.out)}")
    if incomplete:
        raise incomplete
