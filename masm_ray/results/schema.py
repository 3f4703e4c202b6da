"""The columns of a stored result."""

import pyarrow as pa
import pyarrow.compute as pc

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


def with_stored_columns(*parts: pa.Table) -> pa.Table:
    """The parts as one table. Those of format 1 get nulls for the columns that they lack."""
    rows = pa.concat_tables([STORED_SCHEMA.empty_table(), *parts], promote_options="default")
    return rows.replace_schema_metadata()


def with_column(rows: pa.Table, name: str, values: pa.Array) -> pa.Table:
    return rows.set_column(rows.schema.get_field_index(name), name, values)


def rejects_of(results: pa.Table) -> pa.Table:
    """Where each rejected record is and why it was rejected, but never its text."""
    columns = results.select(["source_file", "source_line", "id", "reason"])
    return columns.filter(pc.equal(results["status"], "rejected"))
