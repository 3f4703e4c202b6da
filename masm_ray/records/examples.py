"""Labelled examples, and tables that describe the classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.notices import divert_notices, give_notice
from masm_ray.records import chat_reply, relations
from masm_ray.records.cells import column_as_lines, column_as_text, is_blank, is_list, value_as_text
from masm_ray.records.columns import Columns
from masm_ray.records.files import Patterns, describe_paths, find_record_files
from masm_ray.records.formats import is_document, is_readable
from masm_ray.records.origin import LABELLED_BY, ORIGIN_COLUMNS, Origin
from masm_ray.records.reader import (
    EMPTY_TEXT,
    column_of,
    read_blocks,
    texts_and_problems,
    with_default_fallback,
)
from masm_ray.records.sheet import SUGGESTION
from masm_ray.records.source import Block, MissingColumnError, Source, name_key

_EXAMPLES = pa.schema(dict.fromkeys(("text", "label", LABELLED_BY, "description"), pa.string()))
_LABELS = pa.schema(
    {
        "label": pa.string(),
        "description": pa.string(),
        "synonyms": pa.list_(pa.string()),
        LABELLED_BY: pa.string(),
    }
)
_DETAILS = ("description", "synonyms")
_SYNONYM_SEPARATOR = re.compile(r"[;；,，、|\n]")
# A soft hyphen, a zero-width space, direction marks, a word joiner and a byte order mark.
_INVISIBLE = dict.fromkeys([0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF])


def label_spelling(label: str) -> str:
    """The label with its whitespace collapsed and its invisible characters removed."""
    return " ".join(label.translate(_INVISIBLE).split())


def label_key(label: str) -> str:
    """Labels with the same key look alike, and are one class."""
    return label_spelling(unicodedata.normalize("NFKC", label)).casefold()


def read_examples(patterns: Patterns, columns: Columns) -> pa.Table:
    """A table of `text`, `label`, `labelled_by` (an `Origin`'s value) and `description`.

    The text is null in a row that only names or describes a class. Only a chat model's reply gives
    descriptions.

    A record with a list of labels is an example of each. Examples are few and each one matters,
    so a broken or unlabelled one is an error.
    """
    examples = []
    for row in labelled_rows(patterns, columns.where_present()):
        if row.problem not in (None, EMPTY_TEXT):
            raise MasmError(f"{row.place} cannot be read: {row.problem}.")
        if row.text and not row.labels:
            raise MasmError(f"{row.place} has a text but no label.")
        cells = {"text": row.text, LABELLED_BY: row.origin.value, "description": row.description}
        examples += [cells | {"label": label} for label in row.labels]
    if not examples:
        raise MasmError(f"{describe_paths(patterns)} has no examples.")
    return pa.Table.from_pylist(examples, _EXAMPLES)


def places_of_examples(patterns: Patterns, columns: Columns) -> dict[tuple[str, str], str]:
    """Each example's file, line and id in words, keyed by its text and its `label_key`."""
    rows = labelled_rows(patterns, columns.where_present(), with_ids=True)
    return {
        (row.text, label_key(label)): row.place + (f" (id {row.id})" if row.id else "")
        for row in rows
        for label in row.labels
        if row.text
    }


class LabelledRow(NamedTuple):
    source: Source
    line: int
    text: str | None
    problem: str | None
    labels: list[str]
    sheet: str | None = None
    id: str | None = None
    origin: Origin = Origin.PERSON
    description: str | None = None

    @property
    def place(self) -> str:
        if self.sheet:
            return f"Row {self.line} of sheet '{self.sheet}' in {self.source}"
        return f"Line {self.line} of {self.source}"


def labelled_rows(
    patterns: Patterns, columns: Columns, mark_entities: bool = False, with_ids: bool = False
) -> Iterator[LabelledRow]:
    """Stream every row of the files. Each class is spelled as it first appears.

    Ids are read only `with_ids`, so that a faulty id column cannot stop a fit.
    """
    spellings: dict[str, str] = {}

    @lru_cache(maxsize=10_000)
    def spelled(label: str) -> str:
        return spellings.setdefault(label_key(label), label)

    for file in find_record_files(patterns, also=chat_reply.has_plain_name):
        source = Source(file, (), columns=columns)
        if mark_entities and relations.is_fewrel(source):
            rows: Iterator[LabelledRow] = (
                LabelledRow(source, 1, text, None, [label])
                for text, label in relations.read_fewrel(source)
            )
        else:
            rows = _rows_or_reply(source, _rows_of(source, mark_entities, with_ids))
        yield from (row._replace(labels=list(map(spelled, row.labels))) for row in rows)


def labelled_by_people(rows: Iterable[LabelledRow], patterns: Patterns) -> Iterator[LabelledRow]:
    """The rows that may measure accuracy. A notice counts the others."""
    others, any_left = Counter[Origin](), False
    for row in rows:
        if row.origin is Origin.PERSON:
            any_left = any_left or bool(row.text and row.labels)
            yield row
        else:
            others[row.origin] += 1
    if not others:
        return
    files = describe_paths(patterns)
    counts = (
        f"{others[Origin.INVENTED]:,} invented and {others[Origin.MODEL]:,} model-labelled rows"
    )
    why = "only people's labels can measure accuracy"
    if not any_left:
        raise MasmError(f"{files} has {counts} but no text that a person labelled, and {why}.")
    give_notice(f"Leaving out {counts} of {files}, since {why}.")


def _rows_or_reply(source: Source, rows: Iterator[LabelledRow]) -> Iterator[LabelledRow]:
    """`rows`, unless the file turns out to be a chat model's reply."""
    if not is_readable(source.file.location):
        return iter(_reply_rows(source))
    try:
        first = list(islice(rows, 1))
    except MissingColumnError:
        if reply := _reply_rows(source):
            return iter(reply)
        raise
    # A table's rows start below line 1. A document with a label is in a class's subfolder.
    if first and first[0].line == 1 and is_document(source.file.location):
        may_be_reply = not first[0].labels or chat_reply.has_invented_records(first[0].text or "")
        if may_be_reply and (reply := _reply_rows(source)):
            return iter(reply)
    return chain(first, rows)


def _reply_rows(source: Source) -> list[LabelledRow]:
    """Each class's description and distinct records; none if the file is not a reply."""
    rows: dict[tuple[str, str | None], LabelledRow] = {}
    named: dict[str, chat_reply.Entry] = {}
    for entry in chat_reply.read_reply(source):
        key = label_key(entry.label)
        label = label_spelling(named.setdefault(key, entry).label)
        row = LabelledRow(source, entry.line, None, None, [label], origin=Origin.INVENTED)
        if entry.keyword == chat_reply.INVENTED:
            rows.setdefault((key, label_key(entry.text)), row._replace(text=entry.text))
        elif entry.keyword == chat_reply.DESCRIPTION:
            # Of two, the shorter may have been cut off at the end of a part.
            earlier = rows.get((key, None), row).description or ""
            rows[key, None] = row._replace(description=max(earlier, entry.text, key=len))
    used = {key for key, _ in rows}
    for line in (entry.line for key, entry in named.items() if key not in used):
        give_notice(
            f"Passing over the class on line {line} of {source}, since it has no description or "
            "record: the reply may have been cut off."
        )
    return list(rows.values())


def _rows_of(source: Source, mark_entities: bool, with_ids: bool) -> Iterator[LabelledRow]:
    # A sheet from `masm suggest` has the default column names, and its rows may be unlabelled.
    # Recognising one opens the file again, so that is done only when it makes a difference.
    is_sheet = cache(lambda: _has_columns(source, "text", "label", SUGGESTION))

    def read(own: Columns) -> Iterator[LabelledRow]:
        optional: tuple[str, ...] = relations.POSITIONS if mark_entities else ()
        optional += (*ORIGIN_COLUMNS, own.id_name) if with_ids else ORIGIN_COLUMNS
        wanted = Source(source.file, (*own.text_names, own.label_name), optional, columns=own)
        for block in read_blocks(wanted):
            texts, problems = texts_and_problems(block, wanted)
            if mark_entities:
                texts = relations.with_entity_markers(texts.to_pylist(), block, wanted)
            label_lists = _label_lists(column_of(block, wanted, own.label_name))
            ids = column_as_text(column_of(block, wanted, own.id_name)) if with_ids else None
            origins = _origins(block, wanted)
            cells = (block.lines, texts, problems, label_lists, ids or [None] * len(block), origins)
            for line, text, problem, labels, id, origin in _zip_columns(*cells):
                if labels or problem or not is_sheet():
                    yield LabelledRow(wanted, line, text, problem, labels, block.sheet, id, origin)

    columns = source.columns
    if columns.names and is_sheet():
        columns = Columns(encoding=columns.encoding)
    try:
        yield from with_default_fallback(source.file, columns, read)
    except MissingColumnError:
        if not (names := _class_names_only(source)):
            raise
        yield from names


def _has_columns(source: Source, *names: str) -> bool:
    if is_document(source.file.location):
        return False
    try:
        blocks = divert_notices(read_blocks(replace(source, required=names)))
        return next(blocks, None) is not None
    except MasmError:
        return False


def _class_names_only(source: Source) -> list[LabelledRow]:
    """The rows of a file that only lists classes; none if another column might hold texts."""
    label_name = source.columns.label_name
    if not _has_columns(source, label_name):
        return []
    source, rows = replace(source, required=(label_name,), all_columns=True), []
    for block in read_blocks(source):
        for name, column in zip(block.table.column_names, block.table.columns, strict=True):
            is_known = name_key(name) in (name_key(label_name), "id", *ORIGIN_COLUMNS)
            if not (is_known or pc.all(is_blank(column_as_text(column))).as_py()):
                return []
        cells = (block.lines, block.problems, _label_lists(column_of(block, source, label_name)))
        origins = _origins(block, source)
        for line, problem, labels, origin in _zip_columns(*cells, origins):
            rows.append(LabelledRow(source, line, None, problem, labels, block.sheet, None, origin))
    return rows


def read_labels(patterns: Patterns, encoding: str | None = None, merge: bool = True) -> pa.Table:
    """`label`, `description` (or null), `synonyms` and who wrote those, in `labelled_by`.

    The rows of one class and origin are merged. Without `merge`, they must not differ in their
    descriptions.
    """
    classes: dict[tuple[str, Origin], dict[str, Any]] = {}
    for label, description, synonyms, origin in _label_rows(patterns, encoding):
        empty = {"label": label, "synonyms": [], LABELLED_BY: origin.value}
        entry = classes.setdefault((label_key(label), origin), empty)
        descriptions = dict.fromkeys(filter(None, (entry.get("description"), description)))
        if len(descriptions) > 1 and not merge:
            raise MasmError(
                f"{describe_paths(patterns)} has several descriptions of '{label}', so they may be "
                "records. Give a table with one row for each class."
            )
        entry["description"] = "\n".join(descriptions) or None
        entry["synonyms"] = list(dict.fromkeys([*entry["synonyms"], *synonyms]))
    if not classes:
        raise MasmError(f"{describe_paths(patterns)} has no labels under a first line of 'label'.")
    return pa.Table.from_pylist(list(classes.values()), _LABELS)


class _DescribedClass(NamedTuple):
    label: str
    description: str
    synonyms: list[str]
    origin: Origin


def _label_rows(patterns: Patterns, encoding: str | None) -> Iterator[_DescribedClass]:
    columns = Columns(encoding=encoding)
    for file in find_record_files(patterns, also=chat_reply.has_plain_name):
        source = Source(file, ("label",), (*_DETAILS, *ORIGIN_COLUMNS), columns=columns)
        try:
            rows = list(_table_of_labels(source)) if is_readable(file.location) else []
        except MissingColumnError:
            if not (rows := _labels_in_reply(source)):
                raise
        yield from rows or _labels_in_reply(source)


def _labels_in_reply(source: Source) -> list[_DescribedClass]:
    rows = _reply_rows(source)
    return [_DescribedClass(row.labels[0], row.description or "", [], row.origin) for row in rows]


def _table_of_labels(source: Source) -> Iterator[_DescribedClass]:
    for block in read_blocks(source):
        cells = [column_as_lines(column_of(block, source, name)) for name in ("label", *_DETAILS)]
        rows = _zip_columns(block.lines, block.problems, _origins(block, source), *cells)
        for line, problem, origin, *texts in rows:
            if problem:
                raise MasmError(f"Line {line} of {source} cannot be read: {problem}.")
            label, description, synonyms = ((text or "").strip() for text in texts)
            others = [*filter(None, map(str.strip, _SYNONYM_SEPARATOR.split(synonyms)))]
            if label := label_spelling(label):
                yield _DescribedClass(label, description, others, origin)
            elif description or others:
                raise MasmError(f"Line {line} of {source} describes a class but has no label.")


def _zip_columns(*columns: Any) -> Iterator[tuple[Any, ...]]:
    return zip(*(c if isinstance(c, list) else c.to_pylist() for c in columns), strict=True)


def _origins(block: Block, source: Source) -> list[Origin]:
    for name in ORIGIN_COLUMNS:
        if (column := column_of(block, source, name)).null_count < len(block):
            return list(map(Origin.of, column_as_text(column).to_pylist()))
    return [Origin.PERSON] * len(block)


def _label_lists(column: pa.ChunkedArray) -> list[list[str]]:
    if is_list(column):
        return [_clean_labels(items or []) for items in column.to_pylist()]
    return [_clean_labels([item]) for item in column_as_text(column).to_pylist()]


def _clean_labels(items: list[Any]) -> list[str]:
    texts = (label_spelling(value_as_text(item) or "") for item in items)
    return list(dict.fromkeys(filter(None, texts)))
