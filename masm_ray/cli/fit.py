"""`masm fit`."""

from contextlib import suppress
from typing import Annotated

from typer import Argument, Context, Option

from masm_ray.cli import llm_options, options
from masm_ray.cli.display import report, show_quality
from masm_ray.cli.settings import chosen_settings
from masm_ray.errors import MasmError


def fit(
    context: Context,
    out: Annotated[str, Option(help="The folder to save the classifier in.")],
    examples: Annotated[
        list[str] | None, Argument(help="Labelled examples: files, folders, globs or s3://.")
    ] = None,
    corpus: Annotated[
        list[str] | None,
        Option(help="Unlabelled records like those to classify; repeatable. They raise accuracy."),
    ] = None,
    labels: options.Labels = None,
    multi_label: options.MultiLabel = None,
    encoder: options.Encoder = None,
    model: options.Model = None,
    seed: options.Seed = 0,
    reuse: Annotated[
        str | None,
        Option(help="A classifier whose encoded texts to reuse. By default the one in --out."),
    ] = None,
    pairs: Annotated[
        list[str] | None,
        Option("--set", help="A setting from docs/config.md, such as review_below_confidence=0.8."),
    ] = None,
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
    encoding: options.Encoding = None,
    address: options.Address = None,
) -> None:
    """Make a classifier from a few examples of each class, or from their names alone."""
    if not (examples or labels):
        raise MasmError("Give examples, or the names of the classes with --labels.")
    language_model = llm_options.chosen_llm(context)

    from masm_ray.classifier import Classifier
    from masm_ray.cluster.fitting import fitter
    from masm_ray.cluster.placement import Gpu
    from masm_ray.config import FitConfig
    from masm_ray.storage import Location
    from masm_ray.storage.bundle import check_bundle_destination

    check_bundle_destination(Location.of(out), "classifier")
    config = FitConfig.checked(chosen_settings(context, pairs)) if pairs else None
    columns = options.columns_from(id_column, text_columns, label_column, encoding)
    example_files = options.locations(examples)
    earlier = Classifier.load(reuse) if reuse else None
    if earlier is None:
        with suppress(MasmError):  # a damaged classifier must not stop its replacement
            earlier = Classifier.load(out)
    classifier = fitter(address, Gpu.START)(
        example_files,
        options.locations(corpus),
        options.locations(labels),
        columns=columns,
        multi_label=multi_label,
        encoder=encoder,
        model=model,
        llm=language_model,
        config=config,
        seed=seed,
        reuse=earlier,
        report=report,
    )
    classifier.save(out)
    show_quality(classifier, example_files, columns)
    print(
        f"Saved classifier {classifier.version}, with {len(classifier.classes)} classes, in {out}"
    )
