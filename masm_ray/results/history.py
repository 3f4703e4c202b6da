"""Who decided what and when, and which of those decisions count now."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.results.identity import keys_of
from masm_ray.results.rules import RuleChange, Rules
from masm_ray.results.schema import DECISION_SCHEMA
from masm_ray.text.terms import Array

MODEL_PREFIX = "model:"  # of `decided_by`, before the model's name
# An event is a decision, or else it `withdraws` the one with that `number` and has no `labels`.
EVENT_SCHEMA = pa.schema(
    [
        ("number", pa.int64()),
        ("entry", pa.int64()),
        ("record", pa.string()),
        ("id", pa.string()),
        ("labels", pa.list_(pa.string())),
        DECISION_SCHEMA.field("decided_by"),
        DECISION_SCHEMA.field("decided_at"),
        ("withdraws", pa.int64()),
    ]
)


def is_by_model(decided_by: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.starts_with(decided_by, MODEL_PREFIX)


@dataclass(frozen=True, eq=False)
class History:
    """The log up to its entry number `head`. Events are oldest first, and hold no text."""

    head: int = 0
    events: pa.Table = field(default_factory=EVENT_SCHEMA.empty_table)
    changes: list[RuleChange] = field(default_factory=list)

    @cached_property
    def rules(self) -> Rules:
        return Rules.after(self.changes)

    @cached_property
    def current(self) -> pa.Table:
        """The event that counts for each record, oldest first, under today's class names.

        It is the latest that stands, and a model's only if no person's does. A decision stands
        unless it was withdrawn or all its classes are retired.
        """
        events = self.events
        withdrawn = pc.field("number").isin(events["withdraws"].drop_null())
        standing = self._renamed(events.filter(pc.field("withdraws").is_null() & ~withdrawn))
        by_person = ~is_by_model(standing["decided_by"]).to_numpy()
        best_first = np.argsort(by_person, kind="stable")[::-1]
        records = pc.dictionary_encode(standing["record"].combine_chunks()).indices.to_numpy()
        firsts = np.unique(records[best_first], return_index=True)[1]
        return standing.take(np.sort(best_first[firsts]))

    def of(self, records: list[str]) -> pa.Table:
        """The rows of `current` for these records."""
        return self.current.filter(pc.field("record").isin(pa.array(records, pa.string())))

    def places(self, keys: Array) -> pa.Array:
        """The row of `current` for each of these record keys, or null."""
        known, order = self._keys
        if not len(known):
            return pa.nulls(len(keys), pa.int64())
        nearest = np.searchsorted(known, keys).clip(max=len(known) - 1)
        return pa.array(order[nearest], mask=known[nearest] != keys)

    @cached_property
    def _keys(self) -> tuple[Array, Array]:
        keys = keys_of(self.current["record"].to_pylist())
        order = np.argsort(keys)
        return keys[order], order

    def _renamed(self, decisions: pa.Table) -> pa.Table:
        if not self.rules.renamed:
            return decisions
        given = decisions["labels"].to_pylist()
        today = list(map(self.rules.class_names, given))
        stands = [bool(new or not old) for old, new in zip(given, today, strict=True)]
        labels, place = EVENT_SCHEMA.field("labels"), EVENT_SCHEMA.get_field_index("labels")
        renamed = decisions.set_column(place, labels, pa.array(today, labels.type))
        return renamed.filter(pa.array(stands, pa.bool_()))
