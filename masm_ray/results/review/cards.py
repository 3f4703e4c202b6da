"""What a person is shown of one record."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import pyarrow as pa

from masm_ray.records import kept_columns
from masm_ray.records.cells import column_as_text
from masm_ray.records.source import name_key
from masm_ray.results.history import History
from masm_ray.results.lookup import among
from masm_ray.results.review.lineup import Row, audited
from masm_ray.results.schema import original
from masm_ray.results.snapshot import ResultsSnapshot
from masm_ray.results.sources import with_inputs
from masm_ray.storage import Location
from masm_ray.text.class_names import ancestors


class Input(NamedTuple):
    """What a record came with. `text` is None if its input no longer has it."""

    text: str | None
    parent: str | None = None


class Card(NamedTuple):
    """`guess` has the classifier's own labels, under today's names, with their confidences.

    The card of an audited record is `blind`. It has no guess or status, which would sway the person
    whose decision is to measure them.
    """

    record: str
    id: str
    text: str | None
    parent: str | None
    blind: bool
    guess: dict[str, float]
    status: str | None = None
    classifier_version: str | None = None
    answered_by: str | None = None

    @classmethod
    def of(cls, row: Row, given: Input, history: History) -> Self:
        known = (row["record"], row["id"], given.text, given.parent)
        if row["record"] in audited(history):
            return cls(*known, blind=True, guess={})
        own = original if row[original("status")] else str
        labels = row[own("labels")] or [row[own("label")]]
        confidences = row[own("label_confidences")] or [row["confidence"]]
        guess: dict[str, float] = {}
        for label, confidence in zip(labels, confidences, strict=True):
            if today := label and history.rules.class_name(label):
                guess.setdefault(today, confidence)
        status = row[own("status")] if row["decided_by"] else row["status"]
        return cls(*known, False, guess, status, row["classifier_version"], row["answered_by"])


def inputs_of(results: Location, records: list[str]) -> Iterator[dict[str, Input]]:
    """Each record once, as soon as the block that has it is read."""
    manifest, left = ResultsSnapshot(results).manifest, set(records)
    is_nested = any(map(ancestors, manifest.classes))
    parent_key = name_key(str(manifest.settings.get("parent_column") or "parent"))
    for rows in with_inputs(results, among(records), columns=["record"], own_columns=is_nested):
        own = {name_key(name): column for name, column in kept_columns(rows).items()}
        parents = column_as_text(own[parent_key]) if parent_key in own else pa.nulls(len(rows))
        cells = (column.to_pylist() for column in (rows["record"], rows["text"], parents))
        found = {
            record: Input(text, (parent or "").strip() or None)
            for record, text, parent in zip(*cells, strict=True)
            if text is not None and record in left
        }
        left -= found.keys()
        yield found
    yield dict.fromkeys(left, Input(None))
