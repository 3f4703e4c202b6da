"""`masm fit`."""

from typing import Annotated

from typer import Argument, Option

from masm_ray.cli import options
from masm_ray.cli.display import report


def fit(
    examples: Annotated[str, Argument(help="Labelled examples: a file, folder, glob or s3://.")],
    out: Annotated[str, Option(help="The folder to save the classifier in.")],
    corpus: Annotated[
        str | None, Option(help="Unlabelled records like those to classify. They raise accuracy.")
    ] = None,
    labels: options.Labels = None,
    encoder: options.Encoder = None,
    model: options.Model = None,
    seed: options.Seed = 0,
    id_column: options.IdColumn = None,
    text_columns: options.TextColumns = None,
    label_column: options.LabelColumn = None,
    encoding: options.Encoding = None,
) -> None:
    """Make a classifier from a few examples of each class."""
    from masm_ray.classifier import Classifier
    from masm_ray.storage import Location
    from masm_ray.storage.bundle import check_bundle_destination

    check_bundle_destination(Location.of(out), "classifier")
    classifier = Classifier.fit(
        examples,
        corpus,
        labels,
        columns=options.columns_from(id_column, text_columns, label_column, encoding),
        encoder=encoder,
        model=model,
        seed=seed,
        report=report,
    )
    classifier.save(out)
    print(
        f"Saved classifier {classifier.version}, with {len(classifier.classes)} classes, in {out}"
    )
