"""The bodies of the routes that manage a classifier."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from serve_app.lineage import Change
from serve_app.review_schemas import Body, ListedResults
from serve_app.schemas import ClassName, Details, Short


class ClassDetails(BaseModel):
    label: str
    description: str | None
    examples: int
    decisions: int


class Accuracy(BaseModel):
    estimate: float
    low: float
    high: float
    tested: int


class ListedVersion(BaseModel):
    version: str
    made_at: datetime | None
    made_by: str | None
    change: Change
    accuracy: float | None


class ChangedAnswer(BaseModel):
    text: str | None = Field(description="Its beginning, unless its results have been deleted.")
    outcome: str
    labels: list[str] = Field(description="What a person decided.")
    before: str
    after: str


class Comparison(BaseModel):
    """Accuracy on the same records. `low` and `high` bound the change, with 95% confidence."""

    judged_on: Literal["audit", "decisions"]
    records: int
    before: float
    after: float
    low: float
    high: float
    worse: bool
    changes: list[ChangedAnswer]


class Verdict(BaseModel):
    comparison: Comparison | None = Field(description="Null if there was nothing to judge on.")
    sentences: list[str] = Field(description="The verdict and its grounds, in words.")


class HeldBackRefit(Verdict):
    version: str


class Refitted(Details, Verdict):
    """The details are of the version that is live."""

    held_back: bool


class Overview(Details):
    class_details: list[ClassDetails]
    accuracy: Accuracy | None = Field(description="The estimate that masm fit prints.")
    decisions: int = Field(description="The decisions and corrections that a refit would learn.")
    results: list[ListedResults]
    versions: list[ListedVersion] = Field(description="Newest first.")
    previous: str | None = Field(description="The version that can be restored.")
    held_back: HeldBackRefit | None


class ListedExample(BaseModel):
    text: str = Field(description="Its beginning.")
    labels: list[str]
    labelled_by: str


class Examples(BaseModel):
    total: int
    examples: list[ListedExample]


class Restore(Body):
    version: Short


class ClassChange(Body):
    """Either `rename` and `to`, or `retire`."""

    rename: ClassName | None = None
    to: ClassName | None = None
    retire: ClassName | None = None
    merge: bool = Field(False, description="Even if `to` is a class already.")
    force: bool = Field(False, description="Even if the classifier becomes slower.")
