"""What people have said about a classifier's answers, and the examples that follow from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from masm_ray.classifier.examples import Example, ExampleSet, Label, text_key
from masm_ray.classifier.inputs import MAX_EXAMPLES, read_example_set
from masm_ray.records import Columns, Origin, label_key

# Decisions pile up, and must never make a fit too large. Models' go first, then the oldest.
MOST_LEARNED = MAX_EXAMPLES // 2


class Renamer:
    """Gives classes today's names. A retired one has none."""

    def __init__(self, renamed: Mapping[str, str | None]) -> None:
        self._new_names = {label_key(old): new for old, new in renamed.items()}

    def labels(self, labels: Iterable[Label]) -> tuple[Label, ...]:
        names = (self._new_names.get(label_key(str(label)), label) for label in labels)
        return tuple(dict.fromkeys(name for name in names if name is not None))


@dataclass(frozen=True)
class Feedback:
    """The decisions that count, oldest first and under today's class names.

    A decision with no labels says "none of the classes". Those in `audit` are of a random sample,
    which judges a fit and never teaches one. `renamed` has a class's new name, or None if it is
    retired.
    """

    decisions: Sequence[Example] = ()
    audit: Sequence[Example] = ()
    renamed: Mapping[str, str | None] = field(default_factory=dict)

    def to_learn(self) -> dict[str, Example]:
        """By `text_key`. Of a text's decisions the last counts, and a person's over a model's."""
        audited = {text_key(each.text) for each in self.audit}
        ordered = sorted(self.decisions, key=lambda each: each.origin is Origin.PERSON)
        latest = {text_key(each.text): each for each in ordered if each.text.strip()}
        wanted = [item for item in latest.items() if item[0] not in audited]
        return dict(wanted[-MOST_LEARNED:])

    def applied_to(self, given: ExampleSet) -> ExampleSet:
        """The examples under today's class names, and the decisions, which overrule them."""
        decided, renamer = self.to_learn(), Renamer(self.renamed)
        if not (decided or self.renamed):
            return given
        kept, overruled = list[Example](), set[Label]()
        for row in given.rows:
            labels, decision = renamer.labels(row.labels), decided.get(text_key(row.text))
            if decision and (decision.origin is Origin.PERSON or row.origin is not Origin.PERSON):
                overruled.update(labels)
            elif labels:
                kept.append(row._replace(labels=labels))

        classes: dict[Label, str | None] = {}
        for old, description in zip(given.classes, given.descriptions, strict=True):
            for name in renamer.labels([old]):
                merged = filter(None, (classes.get(name), description))
                classes[name] = " ".join(dict.fromkeys(merged)) or None
        # A decision is spelled as the examples are, which also keeps integer classes so.
        spelling = {label_key(str(name)): name for name in classes}
        rows = kept + [
            each._replace(labels=tuple(spelling.get(label_key(str(x)), x) for x in each.labels))
            for each in decided.values()
            if each.labels
        ]
        # A class that has lost its only examples to corrections was a slip of the keyboard.
        used = {label for row in rows for label in row.labels}
        slips = {name for name in overruled - used if not classes[name]}
        listed = {name: text for name, text in classes.items() if name not in slips}
        listed |= dict.fromkeys(sorted(used - listed.keys(), key=str))
        taught = read_example_set(rows, listed, Columns(), given.multi_label)
        return replace(taught, from_groups=given.from_groups)
