"""Parsed JSON objects as rows of text, with nested fields named like `meta.accusation`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from masm_ray.records.cells import value_as_text
from masm_ray.records.column_names import is_common_name, is_value
from masm_ray.records.decoding import UNDECODABLE
from masm_ray.records.formats.json_stream import JsonStream
from masm_ray.records.limits import MAX_NESTING
from masm_ray.records.lines import replace_bad_bytes
from masm_ray.records.source import Block, Source, name_key

Fields = dict[str, Any]

RECORD_LISTS = re.compile(
    "data|records|results?|items|rows|hits|values?|entries|docs|documents|cases|complaints"
    "|examples|list|objects|features|edges|nodes|texts"
)
_CONTAINERS = frozenset([dict, list])
_WRAPS_RECORDS = "the object has no id and holds a list of records, so save those as one list"


def fields_of(value: Any, source: Source) -> Fields | str:
    """The object's flattened fields, or the reason that it is rejected."""
    if not isinstance(value, dict):
        return "the record is not a JSON object"
    if _CONTAINERS.isdisjoint(map(type, value.values())):
        return value
    if _is_deeper(value, MAX_NESTING):
        return f"the record is nested over the limit of {MAX_NESTING} levels"
    fields = _flattened(value, "")
    for name in source.dotted:
        if name not in fields and not _add_values_at(fields, name, value, name_key(name), source):
            return _WRAPS_RECORDS
    return fields


def next_fields(stream: JsonStream, source: Source, prefix: str = "") -> Fields | str:
    """`fields_of` the stream's next value. `prefix` is its path, which a name may start with."""
    value = stream.value()
    if stream.has_bad_bytes:
        return UNDECODABLE
    if prefix and isinstance(value, str) and name_key(source.required[0]) == prefix:
        return {source.required[0]: value}
    fields = fields_of(value, source)
    if prefix and isinstance(fields, dict):
        for name in source.dotted:
            inner = name_key(name).removeprefix(f"{prefix}.")
            if inner != name_key(name) and not _add_values_at(fields, name, value, inner, source):
                return _WRAPS_RECORDS
    return fields


def has_field(value: Any, name: str, through_lists: bool = True) -> bool:
    return _lookup(value, name_key(name), through_lists) is not None


def safe_names(values: Sequence[Any]) -> list[str]:
    """The field names that an error may show. A key in only one record may be personal data."""
    names = [dict.fromkeys(_names(value, "", 4)) for value in values if isinstance(value, dict)]
    return [
        name
        for name in dict.fromkeys(name for record in names for name in record)
        if not is_value(name)
        and (is_common_name(name) or (len(names) > 1 and all(name in x for x in names)))
    ]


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


def _add_values_at(fields: Fields, name: str, record: Fields, path: str, source: Source) -> bool:
    """Add the values at `path` as `name`. Return False if they belong to separate records."""
    found = _lookup(record, path)
    if found is None or name_key(name) in map(name_key, fields):
        return True
    fields[name] = found[0] if len(found) == 1 else found or None
    # They do if the list is named like a list of records, and only its items have ids.
    parent, id_name = path.rpartition(".")[0], source.columns.id_name
    return (
        not RECORD_LISTS.fullmatch(parent.rpartition(".")[2])
        or has_field(record, id_name, through_lists=False)
        or len(_lookup(record, f"{parent}.{name_key(id_name)}") or ()) < 2
    )


def _lookup(value: Any, name: str, through_lists: bool = True, depth: int = 0) -> list[Any] | None:
    """The values that a dotted name leads to, through any lists; None if it leads nowhere."""
    if depth > MAX_NESTING:
        return None
    if isinstance(value, list) and through_lists:
        parts = [_lookup(item, name, True, depth + 1) for item in value]
        if value and all(part is None for part in parts):
            return None
        return [item for part in parts for item in part or ()]
    for key, item in value.items() if isinstance(value, dict) else ():
        if (key := name_key(key)) == name and not isinstance(item, dict):
            return item if isinstance(item, list) else [] if item is None else [item]
        if name.startswith(f"{key}."):
            found = _lookup(item, name[len(key) + 1 :], through_lists, depth + 1)
            if found is not None:
                return found
    return None


def _names(record: Fields, prefix: str, levels: int) -> Iterator[str]:
    for key, value in record.items():
        first = value[0] if isinstance(value, list) and value else value
        if isinstance(first, dict) and levels:
            yield from _names(first, f"{prefix}{key}.", levels - 1)
        else:
            yield replace_bad_bytes(prefix + key)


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
