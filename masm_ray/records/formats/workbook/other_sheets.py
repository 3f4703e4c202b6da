"""Whether a sheet that lacks the required columns holds records all the same.

Skipping records would lose them, but refusing a sheet of notes only makes the user hide it. So any
text counts as records, unless the sheet is clearly notes, totals or a look-up list.
"""

import re
from statistics import median

from masm_ray.records.formats.grid import Row
from masm_ray.records.formats.workbook.table import Layout, text_indices
from masm_ray.records.lines import utf8_length
from masm_ray.records.source import Source, name_key


def _words(pattern: str) -> re.Pattern[str]:
    """Any one of the words, as a whole name such as `Field notes (2)` or `一、填表说明`."""
    before = (
        r"(?:[一二三四五][、.]|(?:data|export|field|general|user|code|drop-?down)[ _]*"
        r"|填表|填写|填报|使用|字段|数据|导出|标注|下拉)?"
    )
    return re.compile(rf"[\W\d_]*{before}(?:{pattern})[\W\d_]*", re.IGNORECASE)


_NOTES = _words(
    "notes?|read ?me|instructions?|about|cover(?: sheet| page)?|legend|key|help|guide|guidance"
    "|info(?:rmation)?|metadata|contents|index|glossary|definitions|dictionary|change ?log|settings"
    "|[说說]明|[备備][注註]|[注註][释釋]|注意事[项項]|[须須]知|封面|目[录錄]|字典"
)
_LISTS = _words(
    r"look[- ]?ups?(?: lists?| tables?)?|lists?|codes|codebook|options|validation"
    r"|(?:labels?|categor(?:y|ies)|class(?:es)?)(?: list)?|taxonomy"
    r"|(?:代[码碼]|[编編][码碼]|[对對]照|[选選][项項]|[类類][别別]|分[类類]|[标標][签籤]|案由){1,2}"
    r"(?:表|列表|[对對]照表|[说說]明)?"
)
_TOTALS = re.compile(
    r"\b(?:(?:sub)?totals?|counts?|sum|summary|pivot|statistics|stats)\b"
    r"|合[计計]|[总總][计計]|小[计計]|[汇匯彙][总總]|[统統][计計]|[计計件][数數]|[数數]量",
    re.IGNORECASE,
)
_KEY = _words("code|key|value|代[码碼]|[编編][码碼]")
_CLASS = _words("label|category|class|[类類][别別]|分[类類]|[标標][签籤]|案由")
_MEANING = _words(
    "description|definition|meaning|synonyms|[说說]明|描述|定[义義]|含[义義]|同[义義][词詞]"
)
_CODE = re.compile(r"[\W\d_]*|(?=\D*\d)[!-~]+|true|false")  # A number, a date, a reference.
_REFERENCE = re.compile(r"(?=\D*\d)[!-~]{4,}(?: [\d:]+)?")
_SENTENCE_MARK = re.compile(r"[。，；！？!?]|\w{3}\.(?:\s|$)")
_WORD = re.compile(r"[\u2e80-\u9fff]{1,3}|[^\W\u2e80-\u9fff]+")
_MAX_WORDS_IN_A_NAME = 5
_MAX_TEXTS_OF_NOTES = 50


def holds_records(other: Layout, tables: list[Layout], source: Source) -> bool:
    """`tables` are the sheets that are read."""
    known, lengths = _values_and_lengths(tables, source)
    header = [name_key(name) for name in other.header.names]
    # The first row is a header if it shares a name with one. Otherwise it may be a record.
    is_header = any(set(header) & _names(table) for table in tables)
    rows = [
        row
        for index, row in enumerate(other.sample)
        if not is_header
        or index > other.header.offset
        or (index < other.header.offset and len(_filled(row)) > 1)
    ]
    columns = [
        [text for cell in column if _is_free_text(text := cell.strip(), known)]
        for column in zip(*(row.cells for row in rows), strict=True)
    ]
    if not any(columns):
        return False
    is_labels_file = not text_indices(tables[0].header.names, source)
    if _describes_classes(other) and not is_labels_file:
        return False
    sentences = max(sum(map(_is_sentence, column)) for column in columns)
    if is_header and any(_is_laid_out_like(other, table, source, sentences) for table in tables):
        return True

    half_a_text = median(lengths or [0]) / 2
    like_texts = max(
        sum(_is_sentence(x) or utf8_length(x) >= half_a_text for x in c) for c in columns
    )
    if like_texts > _MAX_TEXTS_OF_NOTES:
        return True
    first_row = _filled(other.sample[0])
    # A lone cell at the top is a title, unless it heads a column of texts.
    is_title = len(first_row) == 1 and (len(other.sample) <= 10 or other.header.width > 1)
    titles = [other.sheet, *(first_row if is_title else [])]
    with_sentences = [cells for cells in map(_filled, rows) if any(map(_is_sentence, cells))]
    if any(map(_NOTES.fullmatch, titles)):
        # Notes on cases, unlike notes on a workbook, each have a date or a reference.
        return sum(any(map(_REFERENCE.fullmatch, cells)) for cells in with_sentences) > 1
    is_list = any(map(_LISTS.fullmatch, titles)) and not is_labels_file
    if is_list and (_KEY.fullmatch(first_row[0]) or _CLASS.fullmatch(first_row[0])):
        return False
    if is_list or _is_totals(other):
        # A title and a footnote stand alone in their rows.
        return len(with_sentences) > 2 or any(len(cells) > 1 for cells in with_sentences)
    # What is left is a list, if its entries are names and much shorter than the records' texts.
    return bool(sentences) or any(
        median(map(utf8_length, column)) >= half_a_text
        for column in columns
        # In a column of numbers, the one text is its name.
        if len(column) > 1 or (column and len(rows) <= 2)
    )


def _filled(row: Row) -> list[str]:
    return list(filter(None, map(str.strip, row.cells)))


def _values_and_lengths(tables: list[Layout], source: Source) -> tuple[set[str], list[int]]:
    """The names and values in the columns beside the text, and the lengths of the texts."""
    known, lengths = set[str](), list[int]()
    for table in tables:
        texts = text_indices(table.header.names, source)
        measured = texts or [source.find(source.required[0], table.header.names) or 0]
        known |= _names(table)
        for row in table.sample:
            if row.line > table.first_row:
                known.update(name_key(x) for index, x in enumerate(row.cells) if index not in texts)
                lengths.append(max(utf8_length(row.cells[index]) for index in measured))
    return known, list(filter(None, lengths))


def _names(layout: Layout) -> set[str]:
    return set(filter(None, map(name_key, layout.header.names)))


def _is_free_text(text: str, known: set[str]) -> bool:
    return not _CODE.fullmatch(text) and (name_key(text) not in known or _is_sentence(text))


def _is_sentence(text: str) -> bool:
    start = text[:200]
    return bool(_SENTENCE_MARK.search(start)) or len(_WORD.findall(start)) > _MAX_WORDS_IN_A_NAME


def _describes_classes(other: Layout) -> bool:
    """Whether it is like a labels file."""
    first, *rest = filter(None, map(str.strip, other.header.names))
    index = next(index for index, name in enumerate(other.header.names) if name.strip())
    classes = [row.cells[index] for row in other.sample[other.header.offset + 1 :]]
    is_named_so = _CLASS.fullmatch(first) and rest and all(map(_MEANING.fullmatch, rest))
    return bool(is_named_so) and len(set(classes)) == len(classes)


def _is_laid_out_like(other: Layout, table: Layout, source: Source, sentences: int) -> bool:
    """Whether it has the text column or the other columns of a sheet that is read."""
    texts = {name_key(table.header.names[i]) for i in text_indices(table.header.names, source)}
    shared, beside = _names(other) & _names(table), _names(table) - texts
    if shared & texts or (sentences and ("id" in shared or len(shared) > 1)):
        return True
    is_alike = shared == beside and len(_names(other)) >= len(_names(table))
    return is_alike and not (_is_totals(other) or _LISTS.fullmatch(other.sheet))


def _is_totals(other: Layout) -> bool:
    """Whether it has figures, and its name, header or last row calls them totals."""
    ends = (*other.sample[0].cells, *other.header.names, *other.sample[-1].cells)
    captions = [other.sheet, *(cell for cell in ends if not _is_sentence(cell))]
    has_figures = any(re.fullmatch(r"-?[\d.]+", x) for row in other.sample for x in row.cells[1:])
    return has_figures and any(map(_TOTALS.search, captions))
