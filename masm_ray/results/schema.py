"""The columns of a stored result."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:
    from masm_ray.classifier import Classifier

RESULT_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "label": pa.string(),
        "confidence": pa.float32(),
        "status": pa.string(),
        "reason": pa.string(),
        "novelty": pa.float32(),
        "answered_by": pa.string(),
        "source_file": pa.string(),
        "source_row": pa.int64(),
        "source_line": pa.int64(),
        "run": pa.string(),
        "classifier_version": pa.string(),
    }
)
# Only a multi-label classifier gives the first two, and only a hierarchy the others.
MULTI_LABEL_SCHEMA = pa.schema(
    {"labels": pa.list_(pa.string()), "label_confidences": pa.list_(pa.float32())}
)
HIERARCHY_SCHEMA = pa.schema({"parent": pa.string(), "parent_confidence": pa.float32()})
UNKNOWN_PARENT = "the record's parent is not one of the classifier's parents"
STATUS_MEANINGS = {
    "ok": "the classifier is fairly sure",
    "review": "the classifier is unsure, so a person should check the label",
    "unknown": "the record may belong to none of the classes",
    "rejected": "the record could not be classified",
}
# A results folder also stores these two, to recognise a record after its file has changed.
STORED_SCHEMA = pa.schema(
    [*RESULT_SCHEMA, ("source_sheet", pa.string()), ("text_hash", pa.int64())]
)
# These are null unless the record has been decided.
DECISION_SCHEMA = pa.schema(
    {
        "decided_by": pa.string(),
        "decided_at": pa.timestamp("ms", "UTC"),
        "predicted_label": pa.string(),
    }
)


def original(name: str) -> str:
    return f"original_{name}"


# The classifier's answer, in a row that a decision, a threshold or a class's new name has changed.
ORIGINAL_SCHEMA = pa.schema(
    field.with_name(original(field.name))
    for field in (*map(RESULT_SCHEMA.field, ("label", "status")), *MULTI_LABEL_SCHEMA)
)


def added_fields(classifier: Classifier) -> list[pa.Field]:
    """What this classifier's results have besides `RESULT_SCHEMA`."""
    return [
        *(MULTI_LABEL_SCHEMA if classifier.multi_label else ()),
        *(HIERARCHY_SCHEMA if classifier.parents else ()),
    ]


def with_stored_columns(*parts: pa.Table) -> pa.Table:
    """The parts as one table. Each gets nulls for the columns that it lacks."""
    rows = pa.concat_tables([STORED_SCHEMA.empty_table(), *parts], promote_options="default")
    return rows.replace_schema_metadata()


def with_decision_columns(rows: pa.Table) -> pa.Table:
    originals = (f for f in ORIGINAL_SCHEMA if f.name in map(original, rows.column_names))
    for field in (*DECISION_SCHEMA, *originals):
        if field.name not in rows.column_names:
            rows = rows.append_column(field, pa.nulls(len(rows), field.type))
    return rows


def with_column(rows: pa.Table, name: str, values: pa.Array) -> pa.Table:
    return rows.set_column(rows.schema.get_field_index(name), name, values)


def with_new_paths(rows: pa.Table, moved: Mapping[str, str]) -> pa.Table:
    if not moved:
        return rows
    paths = pc.dictionary_encode(rows["source_file"].cast(pa.string()).combine_chunks())
    renamed = pa.array([moved.get(path, path) for path in paths.dictionary.to_pylist()])
    return with_column(rows, "source_file", renamed.take(paths.indices))


def rejects_of(results: pa.Table) -> pa.Table:
    """Where each rejected record is and why it was rejected, but never its text."""
    columns = results.select(["source_file", "source_line", "id", "reason"])
    return columns.filter(pc.equal(results["status"], "rejected"))
