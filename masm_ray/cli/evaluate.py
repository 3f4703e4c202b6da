"""`masm evaluate`."""

import json
from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from masm_ray.cli import options
from masm_ray.cli.display import report
from masm_ray.effort import Effort
from masm_ray.errors import MasmError

if TYPE_CHECKING:
    from masm_ray.evaluation.evaluate import Evaluation


class Split(StrEnum):
    TRAIN = "train"
    VAL = "val"
    TEST = "test"


def evaluate(
    data: Annotated[str, Argument(help="Labelled texts: a file, folder, glob or s3://.")],
    classifier: Annotated[
        list[str] | None,
        Option(
            help="Score this classifier on all of DATA, in place of episodes. Give two to compare "
            "the second with the first."
        ),
    ] = None,
    changes: Annotated[
        str | None,
        Option(help="A file to list the records in that two classifiers answer differently."),
    ] = None,
    effort: Annotated[Effort, Option(help="The classifier's effort.")] = Effort.BALANCED,
    multi_label: Annotated[
        bool | None,
        Option(
            "--multi-label/--single-label",
            help="Whether repeated texts, several label columns and separators in a cell give a "
            "record several labels. By default they do if the classifier is multi-label.",
            show_default=False,
        ),
    ] = None,
    model: options.Model = None,
    encoder: options.Encoder = None,
    splits: options.Splits = None,
    split: Annotated[Split, Option(help="Which classes of --splits to score.")] = Split.TEST,
    ways: Annotated[int, Option(min=2, help="Classes in an episode.")] = 5,
    shots: Annotated[int, Option(min=1, help="Examples of each class.")] = 1,
    queries: Annotated[int, Option(min=1, help="At most so many queries of each class.")] = 15,
    unlabelled: Annotated[
        int, Option(min=0, help="Further texts of each class that the method may adapt to.")
    ] = 0,
    episodes: Annotated[int, Option(min=1, max=100_000, help="How many to draw.")] = 1000,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Seeds the episodes.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    id_column: options.IdColumn = None,
    text_columns: options.TextColumns = None,
    label_column: options.LabelColumn = None,
    parent_column: Annotated[
        str | None,
        Option(
            help="A column that restricts each answer to the classes under a parent. By default "
            "none does.",
            rich_help_panel="Reading files",
        ),
    ] = None,
    encoding: options.Encoding = None,
) -> None:
    """Score or compare classifiers on a labelled file, or a model on N-way K-shot episodes."""
    columns = options.columns_from(id_column, text_columns, label_column, encoding)
    if len(classifier or ()) > 2:
        raise MasmError("Give --classifier once to score it, or twice to compare two.")
    if changes and len(classifier or ()) != 2:
        raise MasmError("--changes needs two classifiers to compare.")
    if classifier:
        if model or encoder or splits:
            raise MasmError("--model, --encoder and --splits are for episodes, not --classifier.")
        from masm_ray.classifier import Classifier
        from masm_ray.evaluation import comparison_tables, labelled, score_tables
        from masm_ray.records.sheet import check_new_sheet

        if changes:
            check_new_sheet(changes)
        first, *second = map(Classifier.load, classifier)
        how = data, replace(columns, parent=parent_column), effort, multi_label
        if second:
            comparison = labelled.compare_classifiers(first, second[0], *how)
            if changes:
                comparison_tables.write_changes(comparison, changes)
            scores = comparison.as_json()
            text = comparison_tables.tabulated(comparison, classifier, changes)
        else:
            scores = labelled.score_classifier(first, *how).as_json()
            text = score_tables.tabulated(scores)
        print(json.dumps(scores, ensure_ascii=False) if as_json else text)
        return
    if multi_label or parent_column:
        raise MasmError("--multi-label and --parent-column are for --classifier, not episodes.")

    from masm_ray.episodes.shape import Shape
    from masm_ray.evaluation.evaluate import evaluate

    result = evaluate(
        data,
        Shape(ways, shots, queries, unlabelled),
        model=model,
        encoder=encoder,
        splits=splits,
        split=split.value,
        episodes=episodes,
        seed=seed,
        columns=columns,
        report=report,
    )
    print(json.dumps(result.as_json(), ensure_ascii=False) if as_json else _described(result))


def _described(result: Evaluation) -> str:
    shape = result.shape
    lines = [
        f"{result.method} on {result.encoder}, {'with' if result.class_names else 'without'} "
        f"class names, {'transductive' if result.transductive else 'inductive'}",
        f"{result.episodes:,} {shape.ways}-way {shape.shots}-shot episodes from {result.classes:,} "
        f"classes (split: {result.split}); in %, with 95% intervals",
        f"  accuracy  {result.scores.accuracy}",
        f"  recall    {result.scores.recall}",
        f"  F1        {result.scores.f1}",
    ]
    if result.classes_seen_in_training:
        lines.append(
            f"The model was trained on {result.classes_seen_in_training:,} of these classes, so "
            "this overstates how it does on new ones."
        )
    return "\n".join(lines)
