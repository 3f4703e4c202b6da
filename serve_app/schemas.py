"""The bodies of requests and answers."""

from typing import Annotated, Literal

from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field, StrictInt

from masm_ray.classifier import Classifier
from masm_ray.classifier.answers import MAX_TOP_K
from masm_ray.classifier.examples import ExampleSet
from masm_ray.classifier.inputs import MAX_CLASSES
from masm_ray.effort import Effort
from masm_ray.records.limits import MAX_TEXT_CHARACTERS
from serve_app.limits import MAX_EXAMPLES, MAX_NAME_CHARACTERS, MAX_RECORDS

# One path segment, and the same on a file system that ignores case.
NAME_PATTERN = r"^[a-z0-9][a-z0-9_-]{0,63}$"

Name = Annotated[str, Path(pattern=NAME_PATTERN)]
Text = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]
Short = Annotated[str, Field(max_length=MAX_NAME_CHARACTERS)]


class Record(BaseModel):
    """Other fields are ignored. A record whose text is empty or null is rejected on its own."""

    id: Short | StrictInt | None = None
    text: Text | None = None


class Example(BaseModel):
    text: Text | None = None
    label: Short | StrictInt
    labelled_by: Short | None = Field(None, description="invented, model, or else a person.")
    weight: float = Field(1, gt=0, le=1_000, description="How many examples it counts as.")


class Described(BaseModel):
    label: Short
    description: Text | None = None


class FitInput(BaseModel):
    model_config = ConfigDict(extra="forbid")

    examples: list[Example] = Field([], max_length=MAX_EXAMPLES, fail_fast=True)
    labels: list[Short | Described] = Field(
        [], max_length=MAX_CLASSES, fail_fast=True, description="Classes by name, or described."
    )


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
            Example.model_construct(text=text, label=str(label), labelled_by=origin, weight=weight)
            for text, labels, origin, weight in given.rows
            for label in labels
        ]
        names = given.described_names.items()
        labels = [Described.model_construct(label=name, description=text) for name, text in names]
        return cls.model_construct(examples=examples, labels=labels, corpus=corpus)


class Correction(BaseModel):
    text: Annotated[Text, Field(pattern=r"\S")]
    label: Annotated[Short, Field(pattern=r"[^\s\x1c-\x1f]")]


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
    status: Literal["ok", "review", "unknown", "rejected"]
    reason: str | None
    novelty: float | None
    answered_by: Literal["student", "teacher"] | None
    classifier_version: str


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

    @classmethod
    def of(cls, name: str, classifier: Classifier) -> Details:
        facts = {"classes": classifier.class_names, "encoder": classifier.encoder_name}
        return cls.model_validate({"name": name, "version": classifier.version, **facts})


class MadeFromFile(Details, ReadFromFile):
    pass


class Problem(BaseModel):
    detail: str
