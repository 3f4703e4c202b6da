"""JSON Lines, built a column at a time."""

import json
from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.records.cells import column_as_json, joined_bytes


def write(stream: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    for table in tables:
        parts: list[str | pa.ChunkedArray] = []
        for name, column in zip(schema.names, table.columns, strict=True):
            key = json.dumps(name, ensure_ascii=False)
            parts += [f", {key}: " if parts else f"{{{key}: ", column_as_json(column)]
        for lines in pc.binary_join_element_wise(*parts, "}\n", "").chunks:
            stream.write(joined_bytes(lines).data)
