"""What a fit asks of a language model. `masm_ray.llm` provides it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from masm_ray.classifier.examples import Example, ExampleSet, Label
from masm_ray.records import Origin

NO_CLASS = ""  # the answer "none of these"; no class has an empty name


class Written(NamedTuple):
    description: str | None
    records: list[str]


class Consultant(Protocol):
    """`classes` maps each name to its description."""

    def write(
        self, classes: Mapping[str, str | None], wanted: Sequence[str], language: str | None
    ) -> dict[str, Written]: ...

    def label(
        self, texts: Sequence[str], classes: Mapping[str, str | None]
    ) -> list[str | None]: ...

    def list_labels(
        self, texts: Sequence[str], classes: Mapping[str, str | None]
    ) -> list[list[str] | None]: ...


class LanguageModel(Protocol):
    @property
    def labels(self) -> int:
        """How many corpus records it may be sent."""

    def consult(self, report: Callable[[str], None]) -> AbstractContextManager[Consultant]: ...


def labels_of(
    texts: Sequence[str], examples: ExampleSet, consultant: Consultant
) -> list[tuple[Label, ...] | None]:
    """Each text's classes, which may be none, or None where the consultant gave no answer."""
    class_of, classes = {str(label): label for label in examples.classes}, examples.described_names
    if examples.multi_label:
        lists = consultant.list_labels(texts, classes)
    else:
        answers = consultant.label(texts, classes)
        lists = [None if name is None else [name] * (name != NO_CLASS) for name in answers]
    return [None if names is None else tuple(map(class_of.__getitem__, names)) for names in lists]


def with_writing(examples: ExampleSet, consultant: Consultant, language: str | None) -> ExampleSet:
    """With a description and invented records for each class that has no invented text yet."""
    done = {row.labels[0] for row in examples.rows if row.origin == Origin.INVENTED}
    wanted = {str(label): label for label in examples.classes if label not in done}
    written = consultant.write(examples.described_names, list(wanted), language) if wanted else {}
    rows = []
    for name, (description, records) in written.items():
        rows += [Example.describing(wanted[name], description)] if description else []
        rows += [Example(text, (wanted[name],), Origin.INVENTED) for text in records]
    return examples.with_rows(rows)
