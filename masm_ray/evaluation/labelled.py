"""Scoring a classifier on a labelled file, or comparing two on it."""

from collections.abc import Iterator
from itertools import batched

from masm_ray.classifier import Classifier
from masm_ray.classifier.answers import Detail
from masm_ray.effort import Effort
from masm_ray.errors import MasmError
from masm_ray.evaluation.comparison import Comparison, compare
from masm_ray.evaluation.counts import ClassifierScores, labels_in
from masm_ray.evaluation.ground_truth import LabelledRecord, labelled_records
from masm_ray.records import Columns
from masm_ray.records.label_names import Speller
from masm_ray.storage import Location, Pattern
from masm_ray.text.class_names import ancestors, class_path

_BATCH_SIZE = 2_000


def score_classifier(
    classifier: Classifier,
    data: Pattern,
    columns: Columns,
    effort: Effort = Effort.BALANCED,
    multi_label: bool | None = None,
) -> ClassifierScores:
    """Compare its answers with people's labels, in one batch of records at a time.

    `multi_label` says whether repeated texts, label columns and separators give a record several
    labels. By default they do for a multi-label classifier; a list of labels always does.
    Answers are restricted to a record's parent only if `columns.parent` is given, since a parent
    column in a labelled file is usually part of the answer.
    """
    names = classifier.class_names
    scores = ClassifierScores(classifier.multi_label, max(map(len, map(class_path, names))))
    records = _records(data, columns, [classifier], multi_label)
    # An older classifier may spell one parent in two ways.
    spelling = dict(zip(names, map(Speller(), names), strict=True))
    for batch in batched(records, _BATCH_SIZE, strict=False):
        usable = [record for record in batch if record.labels]
        scores.left_out += len(batch) - len(usable)
        parents = [record.parent for record in usable] if columns.parent else None
        answers = classifier.answer([record.text for record in usable], effort, Detail(), parents)
        statuses = answers["status"].to_pylist()
        for record, predicted, status in zip(usable, labels_in(answers), statuses, strict=True):
            scores.add(record.labels, [spelling[label] for label in predicted], status)
            scores.seen_as_examples += classifier.has_learned(record.text or "")
    if not scores.overall.records:
        raise MasmError(f"{Location.of(data)} has no labelled texts.")
    return scores


def compare_classifiers(
    before: Classifier,
    after: Classifier,
    data: Pattern,
    columns: Columns,
    effort: Effort = Effort.BALANCED,
    multi_label: bool | None = None,
) -> Comparison:
    """The file is read as by `score_classifier`. A record with no id is named by its line."""
    records = _records(data, columns, [before, after], multi_label, with_ids=True)
    comparison = compare(before, after, records, effort)
    if comparison.seen_as_examples and not comparison.records:
        raise MasmError(
            f"Every labelled text of {Location.of(data)} is an example of one of the classifiers, "
            "so it cannot compare them: label some other records."
        )
    if not comparison.records:
        raise MasmError(f"{Location.of(data)} has no labelled texts.")
    return comparison


def _records(
    data: Pattern,
    columns: Columns,
    classifiers: list[Classifier],
    multi_label: bool | None,
    with_ids: bool = False,
) -> Iterator[LabelledRecord]:
    names = list(dict.fromkeys(name for each in classifiers for name in each.class_names))
    if columns.parent and not any(map(ancestors, names)):
        raise MasmError("A parent column was named, but the classifier's classes have no parents.")
    if multi_label is None:
        multi_label = any(each.multi_label for each in classifiers)
    return labelled_records(
        data, columns.or_else(classifiers[0].columns), names, multi_label, with_ids
    )
