"""A chat model's reply that describes classes and invents records, as a person saves it.

    CLASS: unpaid wages
    DESCRIPTION: One or two sentences.
    INVENTED: An invented record.

Callers try a file as a table first, so that an ordinary file is read once and never as a reply.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from masm_ray.errors import MasmError
from masm_ray.notices import divert_notices
from masm_ray.records import limits
from masm_ray.records.decoding import UNDECODABLE, utf8_chunks
from masm_ray.records.formats import FORMAT_NAMES, documents, is_readable
from masm_ray.records.formats.delimited import DELIMITERS
from masm_ray.records.formats.documents.content import Unreadable, read_all
from masm_ray.records.lines import decode, replace_bad_bytes
from masm_ray.records.source import Source
from masm_ray.storage import Location

CLASS, DESCRIPTION, INVENTED = "CLASS", "DESCRIPTION", "INVENTED"

_PLAIN_SUFFIXES = ("", ".md", ".markdown", ".text")  # These are read only as a reply.
_TEXT_SUFFIXES = (*_PLAIN_SUFFIXES, ".txt", ".csv", ".tsv")
_KEYWORD_LINE = re.compile(
    rf"(?P<before>[\W\d_]*+)(?P<keyword>(?a:{CLASS}|{DESCRIPTION}|{INVENTED}))"
    r"[\s#\d()]*+(?P<closed>[*_`]*+)\s*+[:：](?P<value>.*)",
    re.I,
)
_INLINE_KEYWORD = re.compile(rf"\s(?=\**+(?:{DESCRIPTION}|{INVENTED})\**+[:：])")
_BULLET = re.compile(r"[-*+–]\s+|[•·]\s*|[(（]?\d{1,3}[.)、）](?!\d)\s*")
_BREAK = re.compile(r"$|```|~~~|#+\s|[-*_=.…\s]+$")  # a blank line, a fence, a heading or a rule
_MARKDOWN_ESCAPE = re.compile(r"\\([-_*#<>&.!+()\[\]]|$)")
_PLACEHOLDER = re.compile(r"<[^<>]*>\.?|[.…]*")
_CONTINUED = re.compile(r"\s?[(（](?:continued|cont\.?|cont'd|续)[)）]$", re.I)
_SENTENCE_END = re.compile(r"[.!?。！？][\"'”’)）]?$")
_UNSPACED = re.compile("[\u3000-\u9fff\uff00-\uffef]{2}")  # Chinese and Japanese
_ENCLOSED = re.compile(
    r"""\*\*(.+)\*\*|\*([^*]+)\*|`([^`]+)`|"([^"]+)"|'([^']+)'|“([^”]+)”|‘([^’]+)’|「([^」]+)」"""
)


class Entry(NamedTuple):
    """A line of a reply, and the class that it is under."""

    line: int
    label: str
    keyword: str
    text: str


def has_plain_name(location: Location) -> bool:
    """Whether the name is one that a reply may have, though no table or document has it."""
    return _suffix(location) in _PLAIN_SUFFIXES


def has_invented_records(text: str) -> bool:
    """Whether several lines start with `INVENTED:`. A form may well have the other keywords."""
    if text.upper().count(INVENTED) < 2:
        return False
    return sum(field.keyword == INVENTED for field in _fields(text, False)) > 1


def read_reply(source: Source) -> list[Entry]:
    """The reply's entries in order, repeats included, or none if it is a table or a document."""
    is_plain = _suffix(source.file.location) in _TEXT_SUFFIXES
    text = _text_of(source, is_plain)
    fields = _fields(text, is_plain) if CLASS in text.upper() else []
    keywords = {field.keyword for field in fields}
    if CLASS not in keywords or len(keywords) < 2 or _is_table(text):
        if is_readable(source.file.location):
            return []
        raise MasmError(
            f"{source} is not of a type that can be read ({FORMAT_NAMES}), nor a chat model's "
            f"reply, whose lines start with {CLASS}:, {DESCRIPTION}: and {INVENTED}:."
        )
    entries = [entry for group in _by_class(fields) for entry in _entries(group, source)]
    if all(entry.keyword == CLASS for entry in entries):
        raise MasmError(
            f"{source} holds no reply, only a prompt: paste the prompt into a chat model, save "
            "the model's reply as a file, and give that file."
        )
    return entries


def _suffix(location: Location) -> str:
    _, dot, ending = location.name.lower().rpartition(".")
    return dot + ending if dot else ""


def _text_of(source: Source, is_plain: bool) -> str:
    if source.file.size > limits.MAX_RECORD_BYTES:
        return ""
    try:
        if not is_plain:
            text_of = documents.TEXT_OF.get(_suffix(source.file.location))
            return "".join(divert_notices(map(text_of, [source]))) if text_of else ""
        chunks = utf8_chunks(source)
        if is_readable(source.file.location):  # Trying it as a table gave its notices.
            chunks = divert_notices(chunks)
        return decode(read_all(chunks, limits.MAX_RECORD_BYTES))
    except Unreadable:
        return ""


def _is_table(text: str) -> bool:
    """Whether the keywords are in the cells of a table, which only lacks the right header."""
    for delimiter in DELIMITERS:
        with suppress(csv.Error):
            rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
            widths = {len(row) for row in rows if row}
            if len(widths) == 1 and widths != {1}:
                return True
    return False


@dataclass
class _Field:
    line: int
    keyword: str
    value: str


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = _MARKDOWN_ESCAPE.sub(r"\1", line.strip())
        found = _KEYWORD_LINE.match(line)
        if found and found["before"].startswith('"') and line.endswith('"'):
            line = line[1:-1].replace('""', '"')  # A spreadsheet quotes a line with a comma.
        # Outside a code block, Markdown shows all of a class's lines as one paragraph.
        is_class = found and found["keyword"].upper() == CLASS
        for part in _INLINE_KEYWORD.split(line) if is_class else [line]:
            yield number, part.strip()


def _fields(text: str, is_plain: bool) -> list[_Field]:
    """Each keyword's value, with its wrapped lines joined. Other lines are chatter."""
    fields: list[_Field] = []
    is_open = in_list = has_bullets = False  # `is_open`: the last value may go on.
    for number, line in _lines(text):
        if found := _KEYWORD_LINE.match(line):
            fields.append(last := _Field(number, found["keyword"].upper(), _value(found)))
            in_list, has_bullets = last.keyword == INVENTED and not last.value, False
            is_open = not last.value or not (last.keyword == CLASS or _is_placeholder(last.value))
        elif _BREAK.match(line):
            is_open, in_list = False, in_list and not line
        elif in_list and (bullet := _BULLET.match(line)):
            fields.append(last := _Field(number, INVENTED, line[bullet.end() :]))
            is_open = has_bullets = True
        elif not is_open:
            in_list = False
        elif not last.value:
            last.value, is_open = line, last.keyword != CLASS
        elif in_list and not has_bullets and not _runs_on(last.value, line):
            fields.append(last := _Field(number, INVENTED, line))
        # A web page or a Word file need not have a blank line between its paragraphs.
        elif is_plain or _runs_on(last.value, line):
            last.value += line if _UNSPACED.match(last.value[-1] + line[0]) else f" {line}"
        else:
            is_open = in_list = False
    return fields


def _value(found: re.Match[str]) -> str:
    """What follows the colon, without the end of any emphasis that starts before the keyword."""
    before, value = found["before"], found["value"].strip()
    mark = "" if found["closed"] else before[len(before.rstrip("*_`")) :][::-1]
    return (
        value.removeprefix(mark) if value.startswith(mark) else value.removesuffix(mark)
    ).strip()


def _runs_on(text: str, line: str) -> bool:
    return not (_SENTENCE_END.search(text[-2:]) or line[0].isupper())


def _bare(value: str) -> str:
    """Without the quotes, backticks or emphasis round the whole of it."""
    while found := _ENCLOSED.fullmatch(value):
        value = "".join(filter(None, found.groups())).strip()
    return value


def _is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(_bare(value)))


def _by_class(fields: list[_Field]) -> list[list[_Field]]:
    """Each group starts with its class. What comes before the first is under one with no name."""
    groups = [[_Field(1, CLASS, "")]]
    for field in fields:
        if field.keyword == CLASS:
            groups.append([field])
        elif not _is_placeholder(field.value):
            groups[-1].append(field)
    return groups


def _entries(group: list[_Field], source: Source) -> Iterator[Entry]:
    label = _bare(_CONTINUED.sub("", _bare(group[0].value)).strip())
    records = [field for field in group if field.keyword == INVENTED]
    if _is_placeholder(label) and not records:  # The prompt shows the format so.
        return
    if not label:
        raise MasmError(
            f"Line {records[0].line} of {source} has a record but no class: put a line "
            f"'{CLASS}: ' with the class's name above it."
        )
    for field in group:
        if replace_bad_bytes(field.value) != field.value:
            raise MasmError(f"Line {field.line} of {source} cannot be read: {UNDECODABLE}.")
        yield Entry(field.line, label, field.keyword, _bare(field.value))
