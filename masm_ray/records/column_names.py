"""Telling a header from a record, so that an error lists column names and never a record."""

import re
from collections.abc import Sequence

from masm_ray.records.lines import utf8_length

_WORDS = """
    id ids uuid key no nr num number ref reference index row code case docket file doc document
    record text body content contents fact facts narrative description detail details summary
    title subject topic message comment comments note notes remarks opinion opinions judgment
    decision sentence question answer complaint claim issue reason response clause label labels
    class category kind type tag tags status outcome name names first last full author party
    customer consumer client company product court judge law article accusation charge date time
    year created updated received filed region city state country address email phone amount
    source url meta data value synonyms of at by sub
"""
_COMMON_WORDS = frozenset(_WORDS.split())
_COMMON_CHINESE = re.compile(
    r"(?:留言|投[诉訴]|案件|案情|[问問][题題]|基本|文[书書]|裁判|[一二三][级級])?"
    r"(?:[编編序案][号號]|[内內]容|[详詳]情|正文|文本|描述|摘要|事[实實]|案由|[标標主][题題签籤]"
    r"|[类類][别別型]|分[类類]|[时時][间間]|日期|姓名|名[称稱]|用[户戶]|[备備][注註]|法院)"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
_VALUE = re.compile(r"^\W*\d+\W*$|\d{3}|\d\W\d|\w@\w")
_MAX_LISTED = 60


def looks_like_header(cells: Sequence[str]) -> bool:
    """Whether most of the cells are common column names, and none is prose or a value."""
    cells = [cell for cell in cells if cell.strip()]
    return 3 * sum(map(is_common_name, cells)) > 2 * len(cells) and all(map(may_be_name, cells))


def is_common_name(cell: str) -> bool:
    words = _WORD.findall(cell[:100])
    return bool(words) and all(
        word.lower() in _COMMON_WORDS or _COMMON_CHINESE.fullmatch(word) for word in words
    )


def may_be_name(cell: str) -> bool:
    return not (_is_prose(cell) or is_value(cell))


def is_value(cell: str) -> bool:
    """A number, a date, an id number or an e-mail address."""
    return bool(_VALUE.search(cell[:1000]))


def listed(names: Sequence[str]) -> str:
    """Column names for an error message, with any that may be a record's text hidden."""
    shown = [
        "(a cell of text)" if _is_prose(name) else f"'{name.strip()}'"
        for name in names[:_MAX_LISTED]
        if name.strip()
    ]
    return ", ".join(shown) + (" and more" if len(names) > _MAX_LISTED else "")


def _is_prose(cell: str) -> bool:
    cell = cell.strip()
    return (
        utf8_length(cell) > 48
        or not cell.isprintable()
        or any(mark in cell for mark in "。，！")
        or (len(cell.split()) > 2 and cell.endswith((".", "!")))
    )
