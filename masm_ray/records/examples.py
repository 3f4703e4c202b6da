"""Labelled examples from files. `labelled_table.py` reads each one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records import chat_reply, relations
from masm_ray.records.columns import Columns
from masm_ray.records.files import Patterns, describe_paths, find_record_files
from masm_ray.records.label_names import Speller, label_key, label_spelling
from masm_ray.records.label_survey import same_text
from masm_ray.records.labelled_row import LabelledRow
from masm_ray.records.labelled_table import LabelledTable
from masm_ray.records.labels_file import read_labels
from masm_ray.records.origin import LABELLED_BY, Origin
from masm_ray.records.reader import EMPTY_TEXT
from masm_ray.records.reply_rows import rows_or_reply
from masm_ray.records.source import Source

__all__ = [
    "example_rows",
    "label_key",
    "label_spelling",
    "labelled_by_people",
    "labelled_rows",
    "places_of_examples",
    "read_examples",
    "read_labels",
]

_EXAMPLES = pa.schema(dict.fromkeys(("text", "label", LABELLED_BY, "description"), pa.string()))


def read_examples(patterns: Patterns, columns: Columns) -> pa.Table:
    """A table of `text`, `label`, `labelled_by` (an `Origin`'s value) and `description`.

    The text is null in a row that only names or describes a class. Only a chat model's reply gives
    descriptions. A record with a list of labels is an example of each.
    """
    examples = []
    for row in example_rows(patterns, columns):
        cells = {"text": row.text, LABELLED_BY: row.origin.value, "description": row.description}
        examples += [cells | {"label": label} for label in row.labels]
    return pa.Table.from_pylist(examples, _EXAMPLES)


def example_rows(
    patterns: Patterns, columns: Columns, multi_label: bool = False
) -> list[LabelledRow]:
    """Examples are few and each one matters, so a broken or unlabelled one is an error."""
    rows = []
    for row in labelled_rows(patterns, columns.where_present(), multi_label=multi_label):
        if row.problem not in (None, EMPTY_TEXT):
            raise MasmError(f"{row.place} cannot be read: {row.problem}.")
        if row.text and not row.labels:
            raise MasmError(f"{row.place} has a text but no label.")
        if row.labels:
            rows.append(row)
    if not rows:
        raise MasmError(f"{describe_paths(patterns)} has no examples.")
    # A person's decision is later than any example of the same text, and overrules it.
    by_people = (row for row in rows if row.is_decision and row.origin is Origin.PERSON)
    decided = {same_text(row.text) for row in by_people if row.text}
    return [
        r for r in rows if r.is_decision or not decided or same_text(r.text or "") not in decided
    ]


def places_of_examples(patterns: Patterns, columns: Columns) -> dict[tuple[str, str], str]:
    """Each example's file, line and id in words, keyed by its text and its `label_key`.

    A class may be written as a short name or with others in one cell, so the text is also a key
    together with an empty label.
    """
    rows = labelled_rows(patterns, columns.where_present(), with_ids=True)
    return {
        (row.text, label_key(label)): row.place + (f" (id {row.id})" if row.id else "")
        for row in rows
        for label in (*row.labels, "")
        if row.text
    }


def labelled_rows(
    patterns: Patterns,
    columns: Columns,
    mark_entities: bool = False,
    with_ids: bool = False,
    multi_label: bool = False,
    needs_parent: bool = False,
    with_audits: bool = False,
) -> Iterator[LabelledRow]:
    """Stream every row of the files. Each class is spelled as it first appears.

    Ids are read only `with_ids`, so that a faulty id column cannot stop a fit. With `multi_label`,
    several label columns are read, but a cell is not split: `label_survey.py` does that.
    With `needs_parent`, a table that has no parent column is an error. Of a sheet of results only
    the decided rows are read, and those of an audit only `with_audits`.
    """
    spelled = lru_cache(maxsize=10_000)(Speller())
    for file in find_record_files(patterns, also=chat_reply.has_plain_name):
        source = Source(file, (), columns=columns)
        if mark_entities and relations.is_fewrel(source):
            rows: Iterator[LabelledRow] = (
                LabelledRow(source, 1, text, None, [label])
                for text, label in relations.read_fewrel(source)
            )
        else:
            options = (mark_entities, with_ids, multi_label, needs_parent, with_audits)
            rows = rows_or_reply(source, iter(LabelledTable(source, *options)))
        yield from (row._replace(labels=list(map(spelled, row.labels))) for row in rows)


def labelled_by_people(rows: Iterable[LabelledRow], patterns: Patterns) -> Iterator[LabelledRow]:
    """The rows that may measure accuracy. A notice counts the others."""
    others, any_left = Counter[Origin](), False
    for row in rows:
        if row.origin is Origin.PERSON:
            any_left = any_left or bool(row.text and row.labels)
            yield row
        elif row.by_group:
            raise MasmError(
                f"{row.source} is a sheet of groups. Its records are easier than most, so they "
                "cannot measure accuracy: label some random records instead."
            )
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
