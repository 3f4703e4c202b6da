"""The bodies of requests and answers."""

from typing import Annotated, Any, Literal

from fastapi import Header, Path, Query
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StrictInt

from masm_ray.classifier import Classifier
from masm_ray.classifier.answers import MAX_TOP_K
from masm_ray.classifier.examples import ExampleSet
from masm_ray.classifier.inputs import MAX_CLASSES
from masm_ray.effort import Effort
from masm_ray.records.cells import value_as_text
from masm_ray.records.limits import MAX_TEXT_CHARACTERS
from serve_app.limits import (
    MAX_EXAMPLES,
    MAX_LISTED,
    MAX_NAME_CHARACTERS,
    MAX_RECORDS,
    NAME_PATTERN,
)

Name = Annotated[str, Path(pattern=NAME_PATTERN)]
Text = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]
Short = Annotated[str, Field(max_length=MAX_NAME_CHARACTERS)]
ClassName = Annotated[Short, Field(pattern=r"[^\s\x1c-\x1f]")]
Status = Literal["ok", "review", "unknown", "rejected"]
Offset = Annotated[int, Query(ge=0)]
Limit = Annotated[int, Query(ge=1, le=MAX_LISTED)]
IfNoneMatch = Annotated[
    str | None, Header(description="With *, a classifier of this name is not replaced.")
]
_SEVERAL = Field(min_length=1, max_length=MAX_CLASSES, fail_fast=True)
MULTI_LABEL_HELP = "Whether a record may have several labels. By default it may if an example has."


def _optional(description: str) -> Any:
    """Left out of a dump if unset, so that a request keeps the id that it had without the field."""
    return Field(None, description=description, exclude_if=lambda value: value is None)


def _as_parent(value: Any) -> str | None:
    """Any value will do, as in a file: to a flat classifier the field is the client's own data."""
    return (value_as_text(value) or "").encode(errors="replace").decode().strip() or None


def _without_needless_list(label: str | list[str]) -> str | list[str]:
    distinct = [label] if isinstance(label, str) else list(dict.fromkeys(label))
    return distinct[0] if len(distinct) == 1 else distinct


class Record(BaseModel):
    """Other fields are ignored. A record whose text is empty or null is rejected on its own."""

    id: Short | StrictInt | None = None
    text: Text | None = None
    parent: Annotated[str | None, BeforeValidator(_as_parent)] = _optional(
        "In a hierarchy, restricts the answer to the classes under this parent."
    )


class Example(BaseModel):
    text: Text | None = None
    label: Short | StrictInt | Annotated[list[Short | StrictInt], _SEVERAL]
    labelled_by: Short | None = Field(None, description="invented, model, or else a person.")
    weight: float = Field(1, gt=0, le=1_000, description="How many examples it counts as.")

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(str, self.label if isinstance(self.label, list) else [self.label]))


class Described(BaseModel):
    label: Short
    description: Text | None = None
    parent: Short | None = _optional("The class or group that this one is under.")


class FitInput(BaseModel):
    model_config = ConfigDict(extra="forbid")

    examples: list[Example] = Field([], max_length=MAX_EXAMPLES, fail_fast=True)
    labels: list[Short | Described] = Field(
        [], max_length=MAX_CLASSES, fail_fast=True, description="Classes by name, or described."
    )
    multi_label: bool | None = _optional(MULTI_LABEL_HELP)


class ClassifyRequest(FitInput):
    """With `examples` or `labels`, the records are answered from those."""

    records: list[Record] = Field(max_length=MAX_RECORDS, fail_fast=True)
    classifier: str | None = Field(None, pattern=NAME_PATTERN, description="A named classifier.")
    effort: Effort | None = None
    top_k: int = Field(1, ge=1, le=MAX_TOP_K, description="Adds label_2, confidence_2 and so on.")
    reasons: bool = Field(False, description="Adds words and nearest_examples.")


class Refit(BaseModel):
    corpus: list[Text] = Field(
        [], max_length=MAX_RECORDS, fail_fast=True, description="Unlabelled records to learn from."
    )


class NewClassifier(FitInput, Refit):
    about: Short | None = Field(
        None, description="What the records are, for the server's language model if it has one."
    )

    @classmethod
    def of(cls, given: ExampleSet, corpus: list[str]) -> NewClassifier:
        """It is not checked again, since these were read and checked already."""
        examples = [
            Example.model_construct(text=text, label=list(labels), labelled_by=by, weight=weight)
            for text, labels, by, weight in given.rows
        ]
        names = given.described_names.items()
        labels = [Described.model_construct(label=name, description=text) for name, text in names]
        return cls.model_construct(
            examples=examples, labels=labels, corpus=corpus, multi_label=given.multi_label
        )


class Correction(BaseModel):
    text: Annotated[Text, Field(pattern=r"\S")]
    label: Annotated[
        ClassName | Annotated[list[ClassName], _SEVERAL],
        AfterValidator(_without_needless_list),
        Field(description="The right label or, for a multi-label classifier, all the right ones."),
    ]

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.label,) if isinstance(self.label, str) else tuple(self.label)


class ReadFromFile(BaseModel):
    notices: list[str] = Field(description="What was passed over or assumed in reading the file.")


class ClassifiedFile(ReadFromFile):
    file: str = Field(description="The input with its answers, in base64.")
    records: int
    doubtful: list[str] = Field(description="The least sure texts first.")
    corpus: list[str] = Field(description="A sample of the texts, to send with a refit.")


class Result(BaseModel):
    id: str | int
    label: str | None
    confidence: float | None
    status: Status
    reason: str | None
    novelty: float | None
    answered_by: Literal["student", "teacher"] | None
    classifier_version: str
    labels: list[str] | None = _optional("Only if multi-label: every label, best first.")
    label_confidences: list[float] | None = _optional("Only if multi-label: one for each label.")
    parent: str | None = _optional("Only in a hierarchy: the path above the label, if any.")
    parent_confidence: float | None = _optional("Only in a hierarchy.")


class Answer(BaseModel):
    results: list[Result]
    request_id: str
    classifier: str | None
    classifier_version: str


class Listed(BaseModel):
    name: str
    version: str


class Listing(BaseModel):
    classifiers: list[Listed]


class Details(Listed):
    classes: list[str]
    encoder: str
    multi_label: bool
    parents: list[str] = Field(description="The inner nodes of a hierarchy, as full paths.")

    @classmethod
    def of(cls, name: str, classifier: Classifier) -> Details:
        return cls(
            name=name,
            version=classifier.version,
            classes=classifier.class_names,
            encoder=classifier.encoder_name,
            multi_label=classifier.multi_label,
            parents=classifier.parents,
        )


class MadeFromFile(Details, ReadFromFile):
    pass


class Me(BaseModel):
    name: str | None = Field(description="The name of the request's key, if it has one.")
    has_key: bool = Field(description="Whether the server asks for keys.")


class Problem(BaseModel):
    detail: str
    code: str | None = _optional("Only if a client can do something about it.")
