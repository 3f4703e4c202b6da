"""Scoring a classifier on a labelled file."""

from dataclasses import replace
from itertools import batched

from masm_ray.classifier import Classifier
from masm_ray.classifier.answers import Detail
from masm_ray.effort import Effort
from masm_ray.errors import MasmError
from masm_ray.evaluation.counts import ClassifierScores, labels_in
from masm_ray.evaluation.ground_truth import labelled_records
from masm_ray.records import Columns
from masm_ray.records.label_names import Speller
from masm_ray.storage import Location, Pattern
from masm_ray.text.class_names import class_path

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
    if columns.parent and scores.depth == 1:
        raise MasmError("A parent column was named, but the classifier's classes have no parents.")
    records = labelled_records(
        data,
        replace(columns.or_else(classifier.columns), parent=columns.parent),
        names,
        classifier.multi_label if multi_label is None else multi_label,
    )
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
