"""A `.txt` file is one document, unless it is a table: Excel saves those under this name too."""

import itertools
import re
from collections.abc import Iterator

from masm_ray.notices import divert_notices
from masm_ray.records import limits
from masm_ray.records.column_names import looks_like_header, may_be_name
from masm_ray.records.decoding import utf8_chunks
from masm_ray.records.formats import delimited, documents
from masm_ray.records.formats.backslashes import Escapes
from masm_ray.records.formats.broken_rows import looks_like_id
from masm_ray.records.formats.delimited_rows import RARELY_QUOTED, Dialect, RowScanner
from masm_ray.records.formats.grid import Header, Row, find_header
from masm_ray.records.lines import decode
from masm_ray.records.source import Block, Source, name_key

_SAMPLED_ROWS = 200
_USUAL_TITLES = 3
_MAX_TITLE_LENGTH = 200
_SENTENCE = re.compile(r"\D[.,:!?。，：！？]\W*$|^.{120}", re.DOTALL)
_SEPARATOR_LINE = re.compile(r"[-=+|:\s]*")


def read(source: Source) -> Iterator[Block]:
    head = next(divert_notices(utf8_chunks(source)))[: delimited.HEAD_BYTES]
    required = set(map(name_key, source.required))
    top = _possible_titles(head)
    if top and {name_key(top[0].strip('" '))} == required:
        return delimited.read(source)
    layouts = [
        (header, delimiter)
        for delimiter in delimited.DELIMITERS
        if _may_have_header(top, delimiter)
        and (header := _table_header(decode(head) + "\n", delimiter, source))
    ]
    if layouts:
        return delimited.read(source, max(layouts, key=lambda layout: layout[0][:2]))
    return documents.read(source)


def _possible_titles(head: bytes) -> list[str]:
    """The lines down to the first that is too long for a title. A header is among them."""
    lines = []
    for line in head[:8192].splitlines()[: limits.MAX_TITLE_ROWS + 1]:
        lines.append(decode(line))
        if len(lines[-1]) > _MAX_TITLE_LENGTH:
            break
    return lines


def _may_have_header(top: list[str], delimiter: str) -> bool:
    """A quick test, so that most documents need not be parsed as CSV."""
    rows = (line.split(delimiter) for line in top if delimiter in line)
    if delimiter in RARELY_QUOTED:
        return any(rows)
    return any(may_be_name(cells[0].strip('"')) and cells[1].strip() for cells in rows)


def _table_header(head: str, delimiter: str, source: Source) -> Header | None:
    """The header, if the file is a table with nothing but titles and a footer around it."""
    for escapes in (Escapes.NONE, Escapes.ALL) if "\\" in head else (Escapes.NONE,):
        scanner = RowScanner(head, Dialect(delimiter, escapes=escapes))
        rows = list(itertools.islice(scanner, _SAMPLED_ROWS))
        for header in _possible_headers(rows, source):
            if header.width > 1 and _is_table(header, rows, delimiter, source):
                return header
    return None


def _possible_headers(rows: list[Row], source: Source) -> Iterator[Header]:
    """The widest row comes last, as it may be a title or have a stray delimiter."""
    likeliest = find_header(rows[: limits.MAX_TITLE_ROWS + 1], source)
    if likeliest and not likeliest.matches:
        for index, row in enumerate(rows[: 2 * _USUAL_TITLES + 1]):
            if _are_names(row.cells):
                like = [x for x in rows[index:] if len(x.cells) == len(row.cells)]
                if (header := find_header(like, source)) and header.is_sure and not header.offset:
                    yield header._replace(offset=index)
    if likeliest:
        yield likeliest


def _is_table(header: Header, rows: list[Row], delimiter: str, source: Source) -> bool:
    names = header.names
    above, below = (
        [row.cells for row in part if not _SEPARATOR_LINE.fullmatch("".join(row.cells))]
        for part in (rows[: header.offset], rows[header.offset + 1 :])
    )
    # In prose, a space follows a comma.
    is_spaced = delimiter in ",;" and any(name.startswith(" ") for name in names)
    is_named = set(map(name_key, source.required)) <= set(map(name_key, names))
    if not above and is_named and (not is_spaced or looks_like_header(names)):
        return True
    if not below:
        return not above and not is_spaced and looks_like_header(names)

    body: list[list[str]] = []
    around = above.copy()
    for cells in below:
        is_row = len(cells) == len(names) or (len(cells) > 1 and looks_like_id(cells[0]))
        (body if is_row else around).append(cells)
    if 2 * len(body) < len(below) or _has_prose_around(around, [names, *body], delimiter):
        return False
    starts = [cells[0].strip() for cells in body]
    has_ids = all(map(looks_like_id, starts))
    if is_named or (header.is_sure and has_ids):
        return True
    if is_spaced and not looks_like_id(names[0]):
        return False
    first = names[0].strip()
    if has_ids and looks_like_id(first):  # It has no header, unless these are numbered paragraphs.
        is_numbered = len(names) == 2 and delimiter != "|" and len(first) < 3
        return not (is_numbered or is_spaced)
    is_form = looks_like_header([first, *starts]) or first.endswith((":", "："))
    if is_form or first in starts:  # In a transcript, the speakers recur.
        return False
    if header.is_sure:
        return True
    is_regular = len(body) > 1 and len(body) >= 0.9 * len(below) and _are_names(names)
    return is_regular and (delimiter in RARELY_QUOTED or not any(x[1][:1] == " " for x in body))


def _has_prose_around(around: list[list[str]], table: list[list[str]], delimiter: str) -> bool:
    """Whether the other lines are a letter or a judgment, and not titles and a footer."""
    lines = [delimiter.join(cells).strip() for cells in around]
    sentences = [line for line in lines if _SENTENCE.search(line.rstrip(delimiter))]
    share = _size(around) / _size(table)
    if not sentences:
        return len(lines) > 2 * _USUAL_TITLES and share > 1
    is_caption = len(sentences) == 1 and len(sentences[0]) < 60 and sentences[0][-1] not in ",，"
    return share > 0.25 and not (is_caption and len(lines) <= _USUAL_TITLES + 1)


def _are_names(cells: list[str]) -> bool:
    return len(cells) > 1 and all(cell.strip() and may_be_name(cell) for cell in cells)


def _size(rows: list[list[str]]) -> int:
    return sum(len(cell) for cells in rows for cell in cells)
