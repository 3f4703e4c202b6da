"""Scoring a classifier on a labelled file."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from statistics import fmean
from typing import Any

from masm_ray.classifier import Classifier
from masm_ray.classifier.answers import Detail
from masm_ray.classifier.quality import wilson_interval
from masm_ray.effort import Effort
from masm_ray.errors import MasmError
from masm_ray.records import Columns, label_key
from masm_ray.records.examples import labelled_by_people, labelled_rows
from masm_ray.storage import Location, Pattern

_BATCH_SIZE = 2_000


@dataclass
class LabelCounts:
    """Counts by class, from which the scores follow, so that a file need not fit in memory."""

    true: Counter[str] = field(default_factory=Counter)
    predicted: Counter[str | None] = field(default_factory=Counter)
    correct: Counter[str] = field(default_factory=Counter)
    left_out: int = 0  # rows with no text or no label
    seen_as_examples: int = 0

    def as_json(self) -> dict[str, Any]:
        classes: list[dict[str, Any]] = [
            {
                "label": label,
                "records": records,
                "precision": self.correct[label] / max(self.predicted[label], 1),
                "recall": self.correct[label] / records,
                "f1": 2 * self.correct[label] / (records + self.predicted[label]),
            }
            for label, records in self.true.most_common()
        ]
        return {
            "accuracy": self.correct.total() / self.true.total(),
            "accuracy_interval": wilson_interval(self.correct.total(), self.true.total()),
            "macro_f1": fmean(scores["f1"] for scores in classes),
            "records": self.true.total(),
            "left_out": self.left_out,
            "seen_as_examples": self.seen_as_examples,
            "classes": classes,
        }


def score_classifier(
    classifier: Classifier, data: Pattern, columns: Columns, effort: Effort = Effort.BALANCED
) -> LabelCounts:
    """A record with several labels counts as correct if any of them is predicted."""
    spelling = {label_key(label): label for label in classifier.class_names}
    rows = labelled_by_people(labelled_rows(data, columns.or_else(classifier.columns)), data)
    counts, shown = LabelCounts(), set(classifier.examples.texts)
    while batch := list(islice(rows, _BATCH_SIZE)):
        usable = [row for row in batch if row.text and row.labels]
        counts.left_out += len(batch) - len(usable)
        answers = classifier.answer([row.text for row in usable], effort, Detail())
        for row, prediction in zip(usable, answers["label"].to_pylist(), strict=True):
            labels = [spelling.get(label_key(label), label) for label in row.labels]
            truth = prediction if prediction in labels else labels[0]
            counts.true[truth] += 1
            counts.predicted[prediction] += 1
            counts.correct[truth] += prediction == truth
            counts.seen_as_examples += row.text in shown
    if not counts.true:
        raise MasmError(f"{Location.of(data)} has no labelled texts.")
    return counts
