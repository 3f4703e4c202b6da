"""The bodies of requests and answers."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt

from masm_ray.classifier.inputs import MAX_CLASSES
from masm_ray.effort import Effort
from masm_ray.records.limits import MAX_TEXT_CHARACTERS
from serve_app.limits import MAX_EXAMPLES, MAX_NAME_CHARACTERS, MAX_RECORDS

# One path segment, and the same on a file system that ignores case.
NAME_PATTERN = r"^[a-z0-9][a-z0-9_-]{0,63}$"

Text = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]
Short = Annotated[str, Field(max_length=MAX_NAME_CHARACTERS)]


class Record(BaseModel):
    """Other fields are ignored. A record whose text is empty or null is rejected on its own."""

    id: Short | StrictInt | None = None
    text: Text | None = None


class Example(BaseModel):
    text: Text | None = None
    label: Short | StrictInt


class Described(BaseModel):
    label: Short
    description: Text | None = None


class Lesson(BaseModel):
    model_config = ConfigDict(extra="forbid")

    examples: list[Example] = Field([], max_length=MAX_EXAMPLES, fail_fast=True)
    labels: list[Short | Described] = Field(
        [], max_length=MAX_CLASSES, fail_fast=True, description="Classes by name, or described."
    )


class ClassifyRequest(Lesson):
    """With `examples` or `labels`, the records are answered from those."""

    records: list[Record] = Field(max_length=MAX_RECORDS, fail_fast=True)
    classifier: str | None = Field(None, pattern=NAME_PATTERN, description="A named classifier.")
    effort: Effort | None = None


class NewClassifier(Lesson):
    corpus: list[Text] = Field(
        [], max_length=MAX_RECORDS, fail_fast=True, description="Unlabelled records to learn from."
    )


class Result(BaseModel):
    id: str | int
    label: str | None
    confidence: float | None
    status: Literal["ok", "review", "unknown", "rejected"]
    reason: str | None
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


class Problem(BaseModel):
    detail: str
