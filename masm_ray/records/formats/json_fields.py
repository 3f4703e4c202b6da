"""Parsed JSON objects as rows of text, with nested fields named like `meta.accusation`."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from masm_ray.records.cells import value_as_text
from masm_ray.records.decoding import replace_bad_bytes
from masm_ray.records.limits import MAX_NESTING
from masm_ray.records.source import Block, Source

Fields = dict[str, Any]


def fields_of(value: Any) -> Fields | str:
    """The object's flattened fields, or why it has none."""
    if not isinstance(value, dict):
        return "the record is not a JSON object"
    if _is_deeper(value, MAX_NESTING):
        return f"the record is nested over the limit of {MAX_NESTING} levels"
    return _flattened(value, "")


def block_of_fields(rows: Sequence[tuple[int, Fields | str]], source: Source) -> Block:
    records = [{} if isinstance(fields, str) else fields for _, fields in rows]
    names = list(dict.fromkeys(name for record in records for name in record))
    source.check_width(len(names))
    unread = pa.nulls(len(rows), pa.string())
    columns = [
        _column([record.get(name) for record in records]) if source.needs(name) else unread
        for name in names
    ]
    return Block.of(
        pa.table(columns, names=list(map(replace_bad_bytes, names))),
        [line for line, _ in rows],
        [fields if isinstance(fields, str) else None for _, fields in rows],
    )


def _is_deeper(container: Fields | list[Any], levels: int) -> bool:
    items = container.values() if isinstance(container, dict) else container
    return levels == 0 or any(
        _is_deeper(item, levels - 1) for item in items if isinstance(item, dict | list)
    )


def _flattened(record: Fields, prefix: str) -> Fields:
    fields: Fields = {}
    for key, value in record.items():
        if isinstance(value, dict):
            fields |= _flattened(value, f"{prefix}{key}.")
        else:
            fields[prefix + key] = value
    return fields


def _column(values: list[Any]) -> pa.Array:
    if not any(isinstance(value, list) for value in values):
        return _texts(values)
    lists = [v if isinstance(v, list) or v is None else [v] for v in values]
    return pa.array([items and list(map(_text, items)) for items in lists], pa.list_(pa.string()))


def _texts(values: list[Any]) -> pa.Array:
    try:
        return pa.array(map(value_as_text, values), pa.string())
    except UnicodeError:  # JSON may escape half of an emoji that was cut in two.
        return pa.array(map(_text, values), pa.string())


def _text(value: Any) -> str | None:
    text = value_as_text(value)
    return text and replace_bad_bytes(text)
