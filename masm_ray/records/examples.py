"""Labelled examples, and tables that describe the classes."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.records import relations
from masm_ray.records.cells import column_as_lines, column_as_text, is_list, value_as_text
from masm_ray.records.columns import Columns
from masm_ray.records.files import find_record_files
from masm_ray.records.formats import is_document
from masm_ray.records.reader import EMPTY_TEXT, column_of, read_blocks, texts_and_problems
from masm_ray.records.sheet import SUGGESTION
from masm_ray.records.source import Source
from masm_ray.storage import Location, Pattern, StoredFile

_EXAMPLES = pa.schema({"text": pa.string(), "label": pa.string()})
_LABELS = pa.schema(
    {"label": pa.string(), "description": pa.string(), "synonyms": pa.list_(pa.string())}
)
_BETWEEN_SYNONYMS = re.compile(r"[;；,，、|\n]")


def label_key(label: str) -> str:
    """Labels with the same key are one class."""
    return label.strip().casefold()


def read_examples(pattern: Pattern, columns: Columns) -> pa.Table:
    """`text` and `label`, each class spelled as it is first. A class with only a name has no text.

    A record with a list of labels is an example of each. Examples are few and each one matters,
    so a broken or unlabelled one is an error.
    """
    examples = []
    for row in labelled_rows(pattern, columns):
        if row.problem not in (None, EMPTY_TEXT):
            raise MasmError(f"Line {row.line} of {row.source} cannot be read: {row.problem}.")
        if row.text and not row.labels:
            raise MasmError(f"Line {row.line} of {row.source} has a text but no label.")
        examples += [{"text": row.text, "label": label} for label in row.labels]
    if not examples:
        raise MasmError(f"{Location.of(pattern)} has no examples.")
    return pa.Table.from_pylist(examples, _EXAMPLES)


class LabelledRow(NamedTuple):
    source: Source
    line: int
    text: str | None
    problem: str | None
    labels: list[str]


def labelled_rows(
    pattern: Pattern, columns: Columns, mark_entities: bool = False
) -> Iterator[LabelledRow]:
    """Every row of the files, streamed, with each class spelled as it is first."""
    spellings: dict[str, str] = {}
    for file in find_record_files(pattern):
        for row in _rows_of(file, columns, mark_entities):
            yield row._replace(labels=[spellings.setdefault(label_key(x), x) for x in row.labels])


def _rows_of(file: StoredFile, columns: Columns, mark_entities: bool) -> Iterator[LabelledRow]:
    if mark_entities and relations.is_fewrel(source := Source(file, (), columns=columns)):
        for text, label in relations.read_fewrel(source):
            yield LabelledRow(source, 1, text, None, [label])
        return
    is_sheet = _is_sheet(file, columns)
    own = Columns(encoding=columns.encoding) if is_sheet else columns
    text_names, label_name = own.text or ("text",), own.label or "label"
    optional = relations.POSITIONS if mark_entities else ()
    source = Source(file, (*text_names, label_name), optional, columns=own)
    for block in read_blocks(source):
        texts, problems = texts_and_problems(block, source, text_names)
        if mark_entities:
            texts = relations.with_marks(texts.to_pylist(), block, source)
        label_lists = _lists(column_of(block, source, label_name))
        for line, text, problem, labels in _rows(block.lines, texts, problems, label_lists):
            if labels or problem or not is_sheet:
                yield LabelledRow(source, line, text, problem, labels)


def _is_sheet(file: StoredFile, columns: Columns) -> bool:
    """Whether `masm suggest` wrote the file."""
    if is_document(file.location):
        return False
    source = Source(file, required=("text", "label", SUGGESTION), columns=columns)
    try:
        return next(read_blocks(source), None) is not None
    except MasmError:
        return False


def read_labels(pattern: Pattern, encoding: str | None = None) -> pa.Table:
    """`label`, `description` (or null) and `synonyms`, one row a class. Repeats are merged."""
    classes: dict[str, dict[str, Any]] = {}
    for line, source, label, description, synonyms in _label_rows(pattern, encoding):
        if not label and (description or synonyms):
            raise MasmError(f"Line {line} of {source} describes a class but has no label.")
        if label:
            entry = classes.setdefault(label_key(label), {"label": label, "synonyms": []})
            descriptions = filter(None, (entry.get("description"), description))
            entry["description"] = "\n".join(dict.fromkeys(descriptions)) or None
            entry["synonyms"] = list(dict.fromkeys([*entry["synonyms"], *synonyms]))
    if not classes:
        raise MasmError(f"{Location.of(pattern)} has no labels.")
    return pa.Table.from_pylist(list(classes.values()), _LABELS)


def _label_rows(
    pattern: Pattern, encoding: str | None
) -> Iterator[tuple[int, Source, str, str, list[str]]]:
    for file in find_record_files(pattern):
        source = Source(
            file, ("label",), ("description", "synonyms"), columns=Columns(encoding=encoding)
        )
        for block in read_blocks(source):
            cells = [column_as_lines(column_of(block, source, name)) for name in source.wanted]
            for line, problem, *texts in _rows(block.lines, block.problems, *cells):
                if problem:
                    raise MasmError(f"Line {line} of {source} cannot be read: {problem}.")
                label, description, synonyms = ((text or "").strip() for text in texts)
                yield line, source, label, description, _tidy(_BETWEEN_SYNONYMS.split(synonyms))


def _rows(*columns: Any) -> Iterator[tuple[Any, ...]]:
    return zip(*(c if isinstance(c, list) else c.to_pylist() for c in columns), strict=True)


def _lists(column: pa.ChunkedArray) -> list[list[str]]:
    if is_list(column):
        return [_tidy(items or []) for items in column.to_pylist()]
    return [_tidy([item]) for item in column_as_text(column).to_pylist()]


def _tidy(items: list[Any]) -> list[str]:
    texts = ((value_as_text(item) or "").strip() for item in items)
    return list(dict.fromkeys(filter(None, texts)))
