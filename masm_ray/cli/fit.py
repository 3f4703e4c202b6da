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
        list[str] | None,
        Argument(
            help="Labelled examples: files, folders, globs or s3://. A folder of results stands "
            "for its decisions."
        ),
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
    accept_worse: Annotated[
        bool,
        Option("--accept-worse", help="Replace the results' classifier even if this seems worse."),
    ] = False,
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

    from masm_ray.bulk.folder_fit import FolderFit
    from masm_ray.classifier import Classifier
    from masm_ray.classifier.inputs import read_example_set
    from masm_ray.cluster.fitting import fitter
    from masm_ray.cluster.placement import Gpu
    from masm_ray.config import FitConfig
    from masm_ray.evaluation.judgement import WorseClassifierError
    from masm_ray.evaluation.refit import Fitter, judge
    from masm_ray.storage import Location
    from masm_ray.storage.bundle import check_bundle_destination, current_version

    check_bundle_destination(place := Location.of(out), "classifier")
    config = FitConfig.checked(chosen_settings(context, pairs)) if pairs else None
    columns = options.columns_from(id_column, text_columns, label_column, encoding)
    example_files, records = options.locations(examples), options.locations(corpus)
    earlier = Classifier.load(reuse) if reuse else None
    if earlier is None:
        with suppress(MasmError):  # a damaged classifier must not stop its replacement
            earlier = Classifier.load(out)

    live = None
    if folder := FolderFit.among(example_files or []):
        example_files = [each for each in example_files or () if each != folder.results] or None
        columns, records = folder.columns(columns), records or folder.inputs()
        live = folder.in_use(place, Location.of(reuse or out))
    elif accept_worse:
        raise MasmError("--accept-worse has no effect without a folder of results.")
    if folder and not (example_files or labels):
        given = folder.examples(multi_label)
    else:
        given = read_example_set(example_files, options.locations(labels), columns, multi_label)
    if folder:
        if count := len(folder.feedback.to_learn()):
            report(f"Learning from {count:,} decisions too")
        given = folder.feedback.applied_to(given)

    settings = {"encoder": encoder, "model": model, "llm": language_model, "config": config}
    how = settings | {"columns": columns, "seed": seed, "report": report}
    fitting = Fitter(records, how, fitter(address, Gpu.START))
    classifier = fitting.fitted(given, reuse=earlier or live)
    if folder and live and live.version != classifier.version:
        judgement = judge(live, classifier, folder.feedback, fitting)
        replaces_it = current_version(place, "classifier") == live.version
        if judgement.is_worse and replaces_it and not accept_worse:
            raise WorseClassifierError.about(judgement)
        report(" ".join(judgement.sentences()))
    classifier.save(out)
    show_quality(classifier, example_files, columns)
    print(
        f"Saved classifier {classifier.version}, with {len(classifier.classes)} classes, in {out}"
    )
