"""`masm fit`."""

from contextlib import suppress
from typing import Annotated

from typer import Argument, Option

from masm_ray.cli import options
from masm_ray.cli.display import report, show_quality
from masm_ray.errors import MasmError


def fit(
    examples: Annotated[
        list[str], Argument(help="Labelled examples: files, folders, globs or s3://.")
    ],
    out: Annotated[str, Option(help="The folder to save the classifier in.")],
    corpus: Annotated[
        str | None, Option(help="Unlabelled records like those to classify. They raise accuracy.")
    ] = None,
    labels: options.Labels = None,
    encoder: options.Encoder = None,
    model: options.Model = None,
    seed: options.Seed = 0,
    reuse: Annotated[
        str | None,
        Option(help="A classifier whose corpus features to reuse. By default the one in --out."),
    ] = None,
    id_column: options.IdColumn = None,
    text_columns: options.TextColumns = None,
    label_column: options.LabelColumn = None,
    encoding: options.Encoding = None,
) -> None:
    """Make a classifier from a few examples of each class."""
    from masm_ray.classifier import Classifier
    from masm_ray.records import read_examples
    from masm_ray.storage import Location
    from masm_ray.storage.bundle import check_bundle_destination

    check_bundle_destination(Location.of(out), "classifier")
    columns = options.columns_from(id_column, text_columns, label_column, encoding)
    rows = [row for each in examples for row in read_examples(each, columns).to_pylist()]
    earlier = Classifier.load(reuse) if reuse else None
    if earlier is None:
        with suppress(MasmError):  # a damaged classifier must not stop its replacement
            earlier = Classifier.load(out)
    classifier = Classifier.fit(
        [(row["text"], row["label"]) for row in rows],
        corpus,
        labels,
        columns=columns,
        encoder=encoder,
        model=model,
        seed=seed,
        reuse=earlier,
        report=report,
    )
    classifier.save(out)
    show_quality(classifier.quality)
    print(
        f"Saved classifier {classifier.version}, with {len(classifier.classes)} classes, in {out}"
    )
