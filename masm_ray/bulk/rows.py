"""The columns of a result, as users see them."""

import re

import pyarrow as pa

from masm_ray.records import Columns, kept_columns

ANSWER_COLUMNS = ("label", "confidence", "status", "reason", "novelty", "answered_by")
_DETAIL_COLUMN = re.compile(r"(label|confidence)_\d+|words|nearest_examples")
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


class ResultRows:
    """Lays out classified batches: the id, the input's own columns, the answer, and its origin."""

    def __init__(self, paths: list[str], columns: Columns, run: str, version: str) -> None:
        self._paths = pa.array(paths, pa.string())
        self._own_id_is_the_id = (columns.id or "id").strip().casefold() == "id"
        self._run = run
        self._version = version

    def of(self, batch: pa.Table) -> pa.Table:
        details = filter(_DETAIL_COLUMN.fullmatch, batch.column_names)
        results = {name: batch[name] for name in (*ANSWER_COLUMNS, *details)} | {
            "source_file": self._paths.take(batch["source"]),
            "source_row": batch["row"],
            "source_line": batch["line"],
            "run": pa.repeat(self._run, len(batch)),
            "classifier_version": pa.repeat(self._version, len(batch)),
        }
        own = kept_columns(batch)
        if self._own_id_is_the_id:
            own.pop(next((name for name in own if name.casefold() == "id"), ""), None)
        return pa.table({"id": batch["id"]} | _clear_of({"id", *results}, own) | results)


def _clear_of(reserved: set[str], own: dict[str, pa.ChunkedArray]) -> dict[str, pa.ChunkedArray]:
    """Rename the input's `label` to `input_label`, and so on. To a spreadsheet, case is no help."""
    taken = reserved | {name.casefold() for name in own}
    renamed = {}
    for name, column in own.items():
        if name.casefold() in reserved:
            while name.casefold() in taken:
                name = f"input_{name}"
            taken.add(name.casefold())
        renamed[name] = column
    return renamed
