"""Two classifiers on the same records: which is better, how surely, and what changed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import batched
from statistics import NormalDist
from typing import Any, NamedTuple

from masm_ray.classifier import Classifier
from masm_ray.classifier.answers import Detail
from masm_ray.classifier.examples import Example, text_key
from masm_ray.classifier.quality import wilson_interval
from masm_ray.effort import Effort
from masm_ray.evaluation.counts import LabelCounts, labels_in
from masm_ray.evaluation.feedback import Renamer
from masm_ray.evaluation.ground_truth import LabelledRecord
from masm_ray.records import Origin
from masm_ray.records.label_names import Speller

_BATCH_SIZE, _FEWEST_SURE = 2_000, 30
# By whether the answer was right, and whether it is.
OUTCOMES = {
    (True, False): "broken",
    (False, True): "fixed",
    (False, False): "still wrong",
    (True, True): "still right",
}


class Change(NamedTuple):
    """A record that the two answer differently. `labels` are a person's.

    An example has no id, so its `text_key` stands for one.
    """

    id: str | None
    outcome: str  # one of `OUTCOMES`
    labels: tuple[str, ...]
    before: tuple[str, ...]
    after: tuple[str, ...]


@dataclass
class Comparison:
    """An answer is right if its label applies or, with `multi_label`, if all its labels match."""

    multi_label: bool = False
    before: LabelCounts = field(default_factory=LabelCounts)
    after: LabelCounts = field(default_factory=LabelCounts)
    changes: list[Change] = field(default_factory=list)
    fixed: int = 0
    broken: int = 0
    left_out: int = 0  # with no text, or no class from a person
    seen_as_examples: int = 0  # also left out, since one of the two had learned them

    @property
    def records(self) -> int:
        return self.before.records

    @property
    def accuracies(self) -> tuple[float, float]:
        """Before and after."""
        total = max(self.records, 1)
        return self._right(self.before) / total, self._right(self.after) / total

    @property
    def difference(self) -> float:
        return (self.fixed - self.broken) / max(self.records, 1)

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """Of the paired difference, by Bonett and Price's adjusted Wald method.

        Only the records that one gets right and the other wrong add noise, so it is far narrower
        than the two accuracies' own intervals suggest.
        """
        total, z = self.records + 2, NormalDist().inv_cdf(0.5 + confidence / 2)
        gain, loss = (self.fixed + 1) / total, (self.broken + 1) / total
        margin = z * ((gain + loss - (gain - loss) ** 2) / total) ** 0.5
        return max(gain - loss - margin, -1.0), min(gain - loss + margin, 1.0)

    def add(
        self,
        records: Iterable[LabelledRecord | Example],
        before: Classifier,
        after: Classifier,
        effort: Effort | str = Effort.BALANCED,
        renamed: Mapping[str, str | None] | None = None,
    ) -> None:
        """Count these records too. Records that have a `parent` are answered under it."""
        renamer, spelled = Renamer(renamed or {}), Speller()

        def names(labels: Iterable[object]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(spelled(str(label)) for label in labels))

        for batch in batched(map(_as_record, records), _BATCH_SIZE, strict=False):
            labelled = [(r.text, r) for r in batch if r.text and r.labels]
            unseen = [r for text, r in labelled if not _either_learned(text, before, after)]
            self.left_out += len(batch) - len(labelled)
            self.seen_as_examples += len(labelled) - len(unseen)
            answers = (_answers(each, unseen, effort) for each in (before, after))
            for record, *both in zip(unseen, *answers, strict=True):
                old, new = (names(renamer.labels(own)) for own in both)
                self._count(record.id, names(record.labels), old, new)

    def as_json(self) -> dict[str, Any]:
        return {
            "multi_label": self.multi_label,
            "records": self.records,
            "left_out": self.left_out,
            "seen_as_examples": self.seen_as_examples,
            "before": self._scores(self.before),
            "after": self._scores(self.after),
            "difference": self.difference,
            "difference_interval": self.interval(),
            "fixed": self.fixed,
            "broken": self.broken,
            "changes": [change._asdict() for change in self.changes],
        }

    def _count(
        self, id: str | None, true: tuple[str, ...], old: tuple[str, ...], new: tuple[str, ...]
    ) -> None:
        self.before.add(true, old)
        self.after.add(true, new)
        was_right, is_right = (
            set(own) == set(true) if self.multi_label else bool(own) and own[0] in true
            for own in (old, new)
        )
        self.fixed += is_right > was_right
        self.broken += is_right < was_right
        if set(old) != set(new):
            self.changes.append(Change(id, OUTCOMES[was_right, is_right], true, old, new))

    def _right(self, counts: LabelCounts) -> int:
        return counts.exact if self.multi_label else counts.best_is_true

    def _scores(self, counts: LabelCounts) -> dict[str, Any]:
        if not self.records:
            return {}
        right = self._right(counts)
        return {
            "accuracy": right / self.records,
            "accuracy_interval": wilson_interval(right, self.records),
            "macro_f1": counts.by_class()["macro_f1"],
            **({"micro_f1": counts.over_all_labels()["micro_f1"]} if self.multi_label else {}),
        }


def compare(
    before: Classifier,
    after: Classifier,
    examples: Iterable[LabelledRecord | Example],
    effort: Effort | str = Effort.BALANCED,
    renamed: Mapping[str, str | None] | None = None,
) -> Comparison:
    """On the texts that a person labelled and neither classifier learned.

    `renamed` gives today's name, or None, for classes that the classifiers know by another.
    """
    comparison = Comparison(before.multi_label or after.multi_label)
    comparison.add(examples, before, after, effort, renamed)
    return comparison


def overturned(
    before: Classifier, after: Classifier, texts: list[str], renamed: Mapping[str, str | None]
) -> float:
    """The share of one student's `ok` answers that the other changes, or 0 if there are few.

    A change does not count if it is from or to a class that only one of them has.
    """
    renamer = Renamer(renamed)
    shared = set(renamer.labels(before.class_names)) & set(renamer.labels(after.class_names))
    old, new = (each.answer(texts, Effort.FAST, Detail()) for each in (before, after))
    rows = zip(old["status"].to_pylist(), labels_in(old), labels_in(new), strict=True)
    sure = [(renamer.labels(a), renamer.labels(b)) for status, a, b in rows if status == "ok"]
    changed = sum(bool(a and b) and a[0] not in b and {a[0], b[0]} <= shared for a, b in sure)
    return changed / len(sure) if len(sure) >= _FEWEST_SURE else 0.0


def _either_learned(text: str, before: Classifier, after: Classifier) -> bool:
    return before.has_learned(text) or after.has_learned(text)


def _as_record(given: LabelledRecord | Example) -> LabelledRecord:
    if isinstance(given, LabelledRecord):
        return given
    labels = given.labels if given.origin is Origin.PERSON else ()
    return LabelledRecord(given.text, tuple(map(str, labels)), id=text_key(given.text))


def _answers(
    classifier: Classifier, records: Sequence[LabelledRecord], effort: Effort | str
) -> list[list[str]]:
    parents = [record.parent for record in records]
    texts = [record.text for record in records]
    return labels_in(classifier.answer(texts, effort, Detail(), parents if any(parents) else None))
