"""Turning classified batches into the rows that a run writes."""

import re

import pyarrow as pa

from masm_ray.records import Columns
from masm_ray.results.layout import beside_input
from masm_ray.results.schema import HIERARCHY_SCHEMA, MULTI_LABEL_SCHEMA

ANSWER_COLUMNS = ("label", "confidence", "status", "reason", "novelty", "answered_by")
_ADDED_COLUMNS = (*MULTI_LABEL_SCHEMA.names, *HIERARCHY_SCHEMA.names)
_DETAIL_COLUMN = re.compile(r"(label|confidence)_\d+|words|nearest_examples")


class ResultRows:
    """Lays out classified batches: the id, the input's own columns, the answer, and its origin."""

    def __init__(
        self, paths: list[str], columns: Columns, run: str, version: str, for_a_folder: bool
    ) -> None:
        self._paths = pa.array(paths, pa.string())
        self._id_column = columns.id_name
        self._run, self._version, self._for_a_folder = run, version, for_a_folder

    def path(self, source: int) -> str:
        return str(self._paths[source])

    def of(self, batch: pa.Table) -> pa.Table:
        added = (name for name in _ADDED_COLUMNS if name in batch.column_names)
        details = filter(_DETAIL_COLUMN.fullmatch, batch.column_names)
        results = {name: batch[name] for name in (*ANSWER_COLUMNS, *added, *details)} | {
            "source_file": self._paths.take(batch["source"]),
            "source_row": batch["row"],
            "source_line": batch["line"],
            "run": pa.repeat(self._run, len(batch)),
            "classifier_version": pa.repeat(self._version, len(batch)),
        }
        if self._for_a_folder or batch["sheet"].null_count < len(batch):
            results["source_sheet"] = batch["sheet"]
        if self._for_a_folder:
            results["text_hash"] = batch["text_hash"]
            if "parent_hash" in batch.column_names:
                results["parent_hash"] = batch["parent_hash"]
        return beside_input(batch, results, self._id_column)
