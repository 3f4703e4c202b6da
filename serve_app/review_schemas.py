"""The bodies of the routes for uploads, review and reports."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field

from masm_ray.classifier.inputs import MAX_CLASSES
from masm_ray.results.identity import RECORD_NAME
from masm_ray.results.review.queue import Line
from serve_app.limits import MAX_AUDITED_RECORDS
from serve_app.schemas import ClassName, ReadFromFile

_RECORD = f"^{RECORD_NAME}$"
RecordName = Annotated[str, Path(pattern=_RECORD)]
Precision = Annotated[float, Field(gt=0, lt=1)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class FilePreview(ReadFromFile):
    columns: list[str]
    rows: list[list[str]]
    text_columns: list[str] = Field(description="This and the next two are suggestions.")
    id_column: str | None
    label_column: str | None


class ListedResults(BaseModel):
    id: str
    kind: Literal["upload", "nightly"]
    name: str
    classifier: str | None
    made_at: datetime | None
    made_by: str | None


class ResultsListing(BaseModel):
    results: list[ListedResults]


class Reason(BaseModel):
    reason: str
    records: int


class AuditProgress(BaseModel):
    size: int
    decided: int


class FollowedThreshold(BaseModel):
    confidence: float
    precision: float


class Results(ListedResults):
    records: int
    statuses: dict[str, int] = Field(description="After the decisions.")
    reasons: list[Reason] = Field(description="Why records were rejected.")
    decided: int
    classes: list[str]
    multi_label: bool
    audit: AuditProgress | None
    threshold: FollowedThreshold | None


class Uploaded(Results, ReadFromFile):
    pass


class InputColumns(BaseModel):
    columns: list[str]


class NewAudit(Body):
    size: int = Field(300, ge=1, le=MAX_AUDITED_RECORDS)


class NewThreshold(Body):
    precision: Precision = 0.95


class NextRequest(Body):
    queue: Line = Line.DOUBTFUL
    skip: str | None = Field(None, pattern=_RECORD, description="Pass over this record first.")
    record: str | None = Field(None, pattern=_RECORD, description="Show this very record.")


class NewDecision(Body):
    labels: list[ClassName] = Field(
        max_length=MAX_CLASSES, fail_fast=True, description="Empty for none of the classes."
    )
    overrule: bool = Field(False, description="Even if another person has decided otherwise.")
    new_class: bool = Field(False, description="Even if a label is not a class yet.")


class Decision(BaseModel):
    number: int
    record: str
    id: str
    labels: list[str]
    decided_by: str
    decided_at: datetime
    text: str | None = Field(None, description="Its beginning.")


class StandingDecision(BaseModel):
    decision: Decision | None


class Decisions(BaseModel):
    total: int
    decisions: list[Decision]


class Choice(BaseModel):
    label: str
    confidence: float | None


class Card(BaseModel):
    record: str
    id: str
    text: str
    status: str | None
    guess: list[str]
    choices: list[Choice] = Field(description="The guess, and then the runners-up.")
    parent: str | None = Field(description="The parent that the record came with.")
    blind: bool = Field(description="An audit's card has no guess.")
    decision: Decision | None


class Turn(BaseModel):
    card: Card | None
    left: int
    preparing: bool = Field(description="If so, ask again in a second.")
