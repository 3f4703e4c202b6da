"""Counts of true and predicted labels, from which the scores follow in constant memory."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import pyarrow as pa

from masm_ray.classifier.answers import STATUSES
from masm_ray.classifier.quality import wilson_interval
from masm_ray.text.class_names import at_level

_OF_BASELINE = ("accuracy", "micro_f1", "macro_f1", "exact_match")


@dataclass
class LabelCounts:
    """With one label a record, micro-F1 and exact match both equal accuracy."""

    true: Counter[str] = field(default_factory=Counter)
    predicted: Counter[str] = field(default_factory=Counter)
    correct: Counter[str] = field(default_factory=Counter)
    only_label: Counter[str] = field(default_factory=Counter)  # records with no other label
    records: int = 0
    exact: int = 0
    best_is_true: int = 0

    def add(self, true: Sequence[str], predicted: Sequence[str]) -> None:
        """Each has distinct labels, and `predicted` has the best first."""
        correct = [label for label in predicted if label in true]
        self.true.update(true)
        self.predicted.update(predicted)
        self.correct.update(correct)
        self.only_label[true[0]] += len(true) == 1
        self.records += 1
        self.exact += len(correct) == len(true) == len(predicted)
        self.best_is_true += bool(predicted) and predicted[0] in true

    def accuracy(self) -> dict[str, Any]:
        """How often the best label is one that applies."""
        return {
            "accuracy": self.best_is_true / self.records,
            "accuracy_interval": wilson_interval(self.best_is_true, self.records),
        }

    def over_all_labels(self) -> dict[str, Any]:
        correct, true, predicted = self.correct.total(), self.true.total(), self.predicted.total()
        return {
            "micro_f1": 2 * correct / (true + predicted),
            "precision": correct / max(predicted, 1),
            "recall": correct / true,
            "exact_match": self.exact / self.records,
            "exact_match_interval": wilson_interval(self.exact, self.records),
            "labels_per_record": true / self.records,
            "predicted_per_record": predicted / self.records,
        }

    def by_class(self) -> dict[str, Any]:
        """For the classes that occur in the file, largest first."""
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
        return {"macro_f1": fmean(scores["f1"] for scores in classes), "classes": classes}

    def of_largest_class(self) -> LabelCounts:
        """The counts if every record were given the largest class, and no other."""
        ((label, records),) = self.true.most_common(1)
        return LabelCounts(
            self.true,
            predicted=Counter({label: self.records}),
            correct=Counter({label: records}),
            records=self.records,
            exact=self.only_label[label],
            best_is_true=records,
        )


@dataclass
class ClassifierScores:
    """A classifier's counts on a file: in all, for each status, and at each level above classes."""

    multi_label: bool  # whether the classifier is
    depth: int = 1  # the levels of its deepest class
    overall: LabelCounts = field(default_factory=LabelCounts)
    statuses: dict[str, LabelCounts] = field(default_factory=lambda: defaultdict(LabelCounts))
    levels: dict[int, LabelCounts] = field(default_factory=lambda: defaultdict(LabelCounts))
    left_out: int = 0  # rows with no text or no label
    seen_as_examples: int = 0

    def add(self, true: Sequence[str], predicted: Sequence[str], status: str) -> None:
        self.overall.add(true, predicted)
        self.statuses[status].add(true, predicted)
        for level in range(1, self.depth):
            self.levels[level].add(_rolled_up(true, level), _rolled_up(predicted, level))

    @property
    def has_several_labels(self) -> bool:
        return self.multi_label or self.overall.true.total() > self.overall.records

    def as_json(self) -> dict[str, Any]:
        overall = self.overall
        scores = {
            "multi_label": self.has_several_labels,
            "records": overall.records,
            "left_out": self.left_out,
            "seen_as_examples": self.seen_as_examples,
            **self._scores(overall),
            "statuses": [self._of_status(name) for name in STATUSES if name in self.statuses],
        }
        if self.depth > 1:
            levels = enumerate([*self.levels.values(), overall], 1)
            scores["levels"] = [{"level": level, **self._scores(own)} for level, own in levels]
        return scores

    def _scores(self, counts: LabelCounts) -> dict[str, Any]:
        guess = counts.of_largest_class()
        baseline = self._headline(guess) | {"macro_f1": guess.by_class()["macro_f1"]}
        baseline = {name: value for name, value in baseline.items() if name in _OF_BASELINE}
        largest = {"label": next(iter(guess.predicted)), **baseline}
        return self._headline(counts) | counts.by_class() | {"largest_class": largest}

    def _headline(self, counts: LabelCounts) -> dict[str, Any]:
        scores = {} if self.multi_label else counts.accuracy()
        return scores | counts.over_all_labels() if self.has_several_labels else scores

    def _of_status(self, status: str) -> dict[str, Any]:
        counts = self.statuses[status]
        share = counts.records / self.overall.records
        return {"status": status, "records": counts.records, "share": share} | self._headline(
            counts
        )


def labels_in(answers: pa.Table) -> list[list[str]]:
    """Each record's labels, best first. A rejected record has none."""
    if "labels" in answers.column_names:
        return [labels or [] for labels in answers["labels"].to_pylist()]
    return [[label] if label else [] for label in answers["label"].to_pylist()]


def _rolled_up(labels: Sequence[str], level: int) -> list[str]:
    return list(dict.fromkeys(at_level(label, level) for label in labels))
