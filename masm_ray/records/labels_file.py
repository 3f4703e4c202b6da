"""Tables that list and describe the classes."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.records import chat_reply
from masm_ray.records.cells import column_as_lines
from masm_ray.records.class_tree import PARENT, ClassTree, full_paths
from masm_ray.records.columns import Columns
from masm_ray.records.files import Patterns, describe_paths, find_record_files
from masm_ray.records.formats import is_readable
from masm_ray.records.label_names import label_key, label_spelling
from masm_ray.records.labelled_row import origins_of, zip_columns
from masm_ray.records.origin import LABELLED_BY, ORIGIN_COLUMNS, Origin
from masm_ray.records.reader import column_of, read_blocks
from masm_ray.records.reply_rows import reply_rows
from masm_ray.records.source import MissingColumnError, Source

_LABELS = pa.schema(
    {
        "label": pa.string(),
        "description": pa.string(),
        "synonyms": pa.list_(pa.string()),
        LABELLED_BY: pa.string(),
    }
)
_DETAILS = ("description", "synonyms", PARENT)
_SYNONYM_SEPARATOR = re.compile(r"[;；,，、|\n]")


class _DescribedClass(NamedTuple):
    label: str
    description: str
    synonyms: list[str]
    origin: Origin
    parent: str | None = None


def read_labels(patterns: Patterns, encoding: str | None = None, merge: bool = True) -> pa.Table:
    """`label`, `description` (or null), `synonyms` and who wrote those, in `labelled_by`.

    A `parent` column makes each label a full path. The rows of one class and origin are merged.
    Without `merge`, they must not differ in their descriptions.
    """
    classes: dict[tuple[str, Origin], dict[str, Any]] = {}
    for label, description, synonyms, origin, _ in _with_paths(list(_files(patterns, encoding))):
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


def _with_paths(files: list[list[_DescribedClass]]) -> Iterator[_DescribedClass]:
    """A file without parents may describe, by their short names, the classes of one with them."""
    are_nested = [any(row.parent for row in rows) for rows in files]
    nested = [row for rows, is_so in zip(files, are_nested, strict=True) if is_so for row in rows]
    paths = full_paths([(row.label, row.parent) for row in nested])
    tree, in_order = ClassTree(paths), iter(paths)
    for rows, is_nested in zip(files, are_nested, strict=True):
        for row in rows:
            path = next(in_order) if is_nested else tree.find(row.label)
            yield row._replace(label=path or row.label)


def _files(patterns: Patterns, encoding: str | None) -> Iterator[list[_DescribedClass]]:
    columns = Columns(encoding=encoding)
    for file in find_record_files(patterns, also=chat_reply.has_plain_name):
        source = Source(file, ("label",), (*_DETAILS, *ORIGIN_COLUMNS), columns=columns)
        try:
            rows = list(_table_of_labels(source)) if is_readable(file.location) else []
        except MissingColumnError:
            if not (rows := _labels_in_reply(source)):
                raise
        yield rows or _labels_in_reply(source)


def _labels_in_reply(source: Source) -> list[_DescribedClass]:
    rows = reply_rows(source)
    return [_DescribedClass(row.labels[0], row.description or "", [], row.origin) for row in rows]


def _table_of_labels(source: Source) -> Iterator[_DescribedClass]:
    for block in read_blocks(source):
        cells = [column_as_lines(column_of(block, source, name)) for name in ("label", *_DETAILS)]
        rows = zip_columns(block.lines, block.problems, origins_of(block, source), *cells)
        for line, problem, origin, *texts in rows:
            if problem:
                raise MasmError(f"Line {line} of {source} cannot be read: {problem}.")
            label, description, synonyms, parent = ((text or "").strip() for text in texts)
            others = [*filter(None, map(str.strip, _SYNONYM_SEPARATOR.split(synonyms)))]
            if label := label_spelling(label):
                yield _DescribedClass(label, description, others, origin, label_spelling(parent))
            elif description or others:
                raise MasmError(f"Line {line} of {source} describes a class but has no label.")
