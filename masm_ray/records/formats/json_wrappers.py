"""Records inside a wrapping object, such as `{"data": [...]}` or an object keyed by id.

`data.text` may mean the text of each record in `data`, and `opinions.text` the parts of one
record's text. The file's first object shows which, by where the ids are and what the list is named.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records.column_names import is_common_name
from masm_ray.records.formats.json_fields import (
    RECORD_LISTS,
    Fields,
    fields_of,
    has_field,
    next_fields,
)
from masm_ray.records.formats.json_stream import InvalidJsonError, JsonStream
from masm_ray.records.source import Source, name_key

Path = tuple[str, ...]

_PARTS = re.compile("opinions|paragraphs|paras|sections|pages|parts|sentences|segments|blocks")
_MAX_DEPTH = 4
_SAMPLED_ITEMS = 20
_SAMPLED_MEMBERS = 2_000


class Layout(NamedTuple):
    """Where a file's records are. With no `paths`, each outermost object is one."""

    paths: frozenset[Path] = frozenset()
    is_by_column: bool = False  # Each field is a column, as a data frame is saved.
    is_one_object: bool = False  # The file is one object of several lines.


def find_layout(stream: JsonStream, source: Source) -> Layout:
    is_array = stream.peek() == "["
    values = stream.outermost()
    try:
        if next(values, True) or stream.peek() != "{":
            return Layout()
        first_line = stream.line
        first = _value_or_outline(stream, 0)
        is_alone = not is_array and not stream.peek()
    except InvalidJsonError:
        return Layout()
    if is_alone and _whole_columns(first, source):
        return Layout(is_by_column=True)
    paths = frozenset(_RecordFinder(first, is_alone, source).paths())
    return Layout(paths, is_one_object=is_alone and stream.line > first_line)


def records(
    stream: JsonStream, layout: Layout, source: Source
) -> Iterator[tuple[int, Fields | str]]:
    """Each record's line and fields."""
    if layout.is_by_column:
        give_notice(f"{source} is read as a table whose fields each hold a whole column.")
    elif layout.paths:
        give_notice(
            f"{source} is read as the records inside its outer object, whose other fields are "
            "not read."
        )
    known = {path[:end]: False for path in layout.paths for end in range(len(path))}
    known |= dict.fromkeys(layout.paths, True)
    for _ in stream.outermost():
        line = stream.line
        if layout.is_by_column:
            columns = _whole_columns(stream.value(), source)
            first = next(iter(columns.values()))
            for key in first if isinstance(first, dict) else range(len(first)):
                yield line, fields_of({name: x[key] for name, x in columns.items()}, source)
        elif layout.paths and stream.peek() == "{":
            yield from _unwrapped(stream, (), known, source)
        else:
            yield line, next_fields(stream, source)


def _unwrapped(
    stream: JsonStream, path: Path, known: dict[Path, bool], source: Source
) -> Iterator[tuple[int, Fields | str]]:
    """`known` has the paths that hold records (True) and those that lead to them (False)."""
    line, opening = stream.line, stream.peek()
    if known[path] and opening in ("[", "{"):
        prefix, id_name = name_key(".".join(path)), source.columns.id_name
        for key in stream.items() if opening == "[" else stream.members():
            line, fields = stream.line, next_fields(stream, source, prefix)
            if key and isinstance(fields, dict) and source.find(id_name, list(fields)) is None:
                fields[id_name] = key
            yield line, fields
        return
    if opening != "{":
        stream.value()
        return
    has_records = has_others = False
    for key in stream.members():
        if (*path, key) in known:
            has_records = True
            yield from _unwrapped(stream, (*path, key), known, source)
        else:
            other = _value_or_outline(stream, len(path) + 1)
            has_others |= (
                bool(other) and isinstance(other, list) and has_field(other, source.required[0])
            )
    if has_others or not (path or has_records):
        yield line, "the object does not hold its records where the file's first object does"


def _value_or_outline(stream: JsonStream, depth: int) -> Any:
    """The next value. If it is too large to hold, only its first keys and items."""
    try:
        return stream.value()
    except InvalidJsonError:
        if depth > _MAX_DEPTH or stream.peek() not in ("[", "{"):
            raise
    is_list = stream.peek() == "["
    outline = {}
    for index, key in enumerate(stream.items() if is_list else stream.members()):
        value = _value_or_outline(stream, depth + 1)
        if index < (_SAMPLED_ITEMS if is_list else _SAMPLED_MEMBERS):
            outline[key or index] = _outline(value, depth + 1)
    return list(outline.values()) if is_list else {str(key): x for key, x in outline.items()}


def _outline(value: Any, depth: int) -> Any:
    """The value's structure, with short lists and without its text."""
    if isinstance(value, dict) and depth < 3 * _MAX_DEPTH:
        return {key: _outline(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list) and depth < 3 * _MAX_DEPTH:
        return [_outline(item, depth + 1) for item in value[:_SAMPLED_ITEMS]]
    return ""


def _whole_columns(value: Fields, source: Source) -> Fields:
    """The fields that each hold a column, if the object is a saved data frame."""
    names = list(value)
    index = source.find(source.required[0], names)
    if index is None or not isinstance(text := value[names[index]], list | dict):
        return {}
    columns = {
        name: column
        for name, column in value.items()
        if isinstance(column, type(text))
        and len(column) == len(text)
        and (isinstance(text, list) or all(key in column for key in text))
    }
    has_ids = source.find(source.columns.id_name, list(columns)) is not None
    return columns if has_ids or 1 < len(columns) == len(value) else {}


class _RecordFinder:
    """Finds the lists, and objects keyed by id, in `first` whose members are records."""

    def __init__(self, first: Fields, is_alone: bool, source: Source) -> None:
        self._first = first
        self._is_alone = is_alone
        self._source = source
        self._text = name_key(source.required[0])
        self._id = source.columns.id_name
        self._has_id = has_field(first, self._id, through_lists=False)
        self._may_wrap_all = is_alone and not self._has_id  # the file's only object, with no id
        self._has_text = has_field(first, self._text, through_lists=False)

    def paths(self) -> list[Path]:
        if self._has_text and (self._has_id or not self._is_alone):
            return []
        found = list(self._below(self._first, ()))
        with_text = [path for path, has_text in found if has_text]
        if has_field(self._first, self._text) and not with_text:
            return []
        # If none has the text, the error lists the records' own fields.
        return with_text or [path for path, _ in found]

    def _below(self, value: Any, path: Path) -> Iterator[tuple[Path, bool]]:
        if isinstance(value, list):
            yield from self._in_list(value[:_SAMPLED_ITEMS], path)
        elif isinstance(value, dict) and self._is_keyed(value):
            yield path, any(has_field(item, self._text) for item in value.values())
        elif isinstance(value, dict) and len(path) < _MAX_DEPTH:
            for key, item in value.items():
                yield from self._below(item, (*path, key))

    def _is_keyed(self, value: Fields) -> bool:
        if not value or self._has_id or not all(isinstance(x, dict) for x in value.values()):
            return False
        if self._has_text or has_field(self._first, self._text):
            return False
        has_numbers = all(re.search(r"\d", key) for key in value)
        with_text = sum(has_field(item, self._text) for item in value.values())
        has_names = self._is_alone and not any(map(is_common_name, value))
        return has_numbers or (has_names and 2 * with_text > len(value))

    def _in_list(self, items: list[Any], path: Path) -> Iterator[tuple[Path, bool]]:
        name, prefix = name_key(path[-1]), name_key(".".join(path))
        holds_records, holds_parts = RECORD_LISTS.fullmatch(name), _PARTS.fullmatch(name)
        if self._text == prefix:
            are_objects = any(isinstance(item, dict) for item in items)
            if (holds_records or are_objects) and self._may_wrap_all:
                yield path, True
            return
        if not all(isinstance(item, dict) for item in items[:1]):
            return
        inner = self._text.removeprefix(f"{prefix}.")
        has_text = any(has_field(item, inner) for item in items)
        have_ids = any(has_field(item, self._id) for item in items)
        if inner == self._text:
            is_wrapper = self._is_alone or not self._has_id
            signs = (have_ids, self._may_wrap_all)  # A list named like parts must show both.
            may_be_records = not self._has_text and (all(signs) if holds_parts else any(signs))
            if is_wrapper and (holds_records or (may_be_records and has_text)):
                yield path, has_text
        elif self._holds_whole_records(len(items), have_ids, prefix, name):
            yield path, True

    def _holds_whole_records(self, count: int, have_ids: bool, prefix: str, name: str) -> bool:
        """Whether the list that the text's name reaches into holds records, or parts of one."""
        if name_key(self._id).startswith(f"{prefix}."):
            return True
        if self._has_id and self._source.columns.id:
            return False
        if _PARTS.fullmatch(name):
            return self._may_wrap_all and have_ids
        if not self._has_id and (have_ids or RECORD_LISTS.fullmatch(name)):
            return True
        is_ambiguous = not self._has_id or have_ids or RECORD_LISTS.fullmatch(name)
        if self._is_alone and count > 1 and is_ambiguous:
            raise MasmError(
                f"{self._source} is one object whose list '{prefix}' may be many records or the "
                f"parts of one; give --text-column {self._text.removeprefix(prefix + '.')} for "
                "many, or name the object's own id with --id-column for one."
            )
        return False
