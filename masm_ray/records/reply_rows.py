"""A chat model's reply, as rows of a labelled file."""

from collections.abc import Iterator
from itertools import chain, islice

from masm_ray.notices import give_notice
from masm_ray.records import chat_reply
from masm_ray.records.formats import is_document, is_readable
from masm_ray.records.label_names import label_key, label_spelling
from masm_ray.records.labelled_row import LabelledRow
from masm_ray.records.origin import Origin
from masm_ray.records.source import MissingColumnError, Source


def rows_or_reply(source: Source, rows: Iterator[LabelledRow]) -> Iterator[LabelledRow]:
    """`rows`, unless the file turns out to be a chat model's reply."""
    if not is_readable(source.file.location):
        return iter(reply_rows(source))
    try:
        first = list(islice(rows, 1))
    except MissingColumnError:
        if reply := reply_rows(source):
            return iter(reply)
        raise
    # A table's rows start below line 1. A document with a label is in a class's subfolder.
    if first and first[0].line == 1 and is_document(source.file.location):
        may_be_reply = not first[0].labels or chat_reply.has_invented_records(first[0].text or "")
        if may_be_reply and (reply := reply_rows(source)):
            return iter(reply)
    return chain(first, rows)


def reply_rows(source: Source) -> list[LabelledRow]:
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
