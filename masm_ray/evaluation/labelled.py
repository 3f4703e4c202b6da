"""Scoring a classifier on a labelled file."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from itertools import islice
from statistics import fmean
from typing import Any

from masm_ray.classifier import Classifier
from masm_ray.classifier.answers import Detail
from masm_ray.classifier.quality import wilson_interval
from masm_ray.effort import Effort
from masm_ray.errors import MasmError
from masm_ray.records import Columns, label_key
from masm_ray.records.examples import labelled_rows
from masm_ray.storage import Location, Pattern

_RECORDS_AT_ONCE = 2_000


@dataclass(frozen=True)
class ClassScore:
    label: str
    records: int
    precision: float
    recall: float
    f1: float


@dataclass
class Tally:
    """`left_out` counts rows with no text or label; `examples`, those the classifier was shown."""

    true: Counter[str] = field(default_factory=Counter)
    guessed: Counter[str | None] = field(default_factory=Counter)
    right: Counter[str] = field(default_factory=Counter)
    left_out: int = 0
    examples: int = 0

    def by_class(self) -> list[ClassScore]:
        """The classes that the file has, the commonest first."""
        return [
            ClassScore(
                label,
                records,
                precision=self.right[label] / max(self.guessed[label], 1),
                recall=self.right[label] / records,
                f1=2 * self.right[label] / (records + self.guessed[label]),
            )
            for label, records in self.true.most_common()
        ]

    def as_json(self) -> dict[str, Any]:
        return {
            "accuracy": self.right.total() / self.true.total(),
            "accuracy_interval": wilson_interval(self.right.total(), self.true.total()),
            "macro_f1": fmean(score.f1 for score in self.by_class()),
            "records": self.true.total(),
            "left_out": self.left_out,
            "seen_as_examples": self.examples,
            "classes": [asdict(score) for score in self.by_class()],
        }


def score_classifier(
    classifier: Classifier, data: Pattern, columns: Columns, effort: Effort = Effort.BALANCED
) -> Tally:
    """A record with several labels is right if it gets any of them."""
    spelling = {label_key(label): label for label in classifier.class_names}
    rows = labelled_rows(data, columns.or_else(classifier.columns))
    tally, shown = Tally(), set(classifier.examples.texts)
    while batch := list(islice(rows, _RECORDS_AT_ONCE)):
        usable = [row for row in batch if row.text and row.labels]
        tally.left_out += len(batch) - len(usable)
        guesses = classifier.answer([row.text for row in usable], effort, Detail())[
            "label"
        ].to_pylist()
        for row, guess in zip(usable, guesses, strict=True):
            labels = [spelling.get(label_key(label), label) for label in row.labels]
            truth = guess if guess in labels else labels[0]
            tally.true[truth] += 1
            tally.guessed[guess] += 1
            tally.right[truth] += guess == truth
            tally.examples += row.text in shown
    if not tally.true:
        raise MasmError(f"{Location.of(data)} has no labelled texts.")
    return tally
