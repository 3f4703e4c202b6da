"""`masm suggest`."""

from typing import Annotated

from typer import Argument, Option

from masm_ray.cli import options
from masm_ray.effort import Effort


def suggest(
    records: Annotated[str, Argument(help="Unlabelled records: a file, folder, glob or s3://.")],
    classifier: Annotated[str, Option(help="A classifier saved by 'masm fit'.")],
    out: Annotated[str, Option(help="A new .xlsx, .csv, .jsonl or .parquet file.")],
    count: Annotated[
        int | None, Option(min=1, help="How many records. By default five a class.")
    ] = None,
    seed: options.Seed = 0,
    id_column: options.IdColumn = None,
    text_columns: options.TextColumns = None,
    encoding: options.Encoding = None,
) -> None:
    """Write the records most worth labelling next, as a sheet to fill in for 'masm fit'."""
    from masm_ray.classifier import Classifier
    from masm_ray.classifier.answers import MAX_TOP_K, Detail
    from masm_ray.records.sheet import check_new_sheet, write_sheet

    check_new_sheet(out)
    loaded = Classifier.load(classifier)
    columns = options.columns_from(id_column, text_columns, None, encoding).or_else(loaded.columns)
    texts = loaded.suggest(records, count or 5 * len(loaded.classes), columns=columns, seed=seed)
    answers = loaded.answer(texts, Effort.BALANCED, Detail(MAX_TOP_K if loaded.multi_label else 2))
    write_sheet(out, texts, answers, records, columns)
    print(f"Wrote {len(texts):,} records to {out}: fill in its label column, from the top.")
    if loaded.multi_label:
        print("Give each record all the labels that apply, with a semicolon between them.")
