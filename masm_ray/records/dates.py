"""An input's column as dates, in the forms in which offices write them."""

import datetime as dt
import re
from collections.abc import Callable, Iterable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records.cells import column_as_text

type Column = pa.Array | pa.ChunkedArray
# A value's date with the day first, and with the month first. Most forms give the same for both.
type Readings = tuple[dt.date | None, dt.date | None]

_DAY_FIRST, _MONTH_FIRST = 0, 1
_MONTHS = "january february march april may june july august september october november december"
_TIME = r"(?:[T\s,]+|(日)\s*)(?:[上下]午\s*)?\d{1,2}[:时].*"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form)
    for form in (
        r"(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?) ?[日号]?",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th)?[- ](?P<month>[a-z]{{3,9}})\.?,?[- ]{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? {_YEAR}",
    )
]
_YEAR_LAST = re.compile(rf"(\d\d?)[-/.](\d\d?)[-/.]{_YEAR}")
_FIRST_SHORT_YEAR = 1969  # as in POSIX, 68 is 2068 and 69 is 1969


class DateColumn:
    """Reads one column as dates, a block at a time. A time and its zone are dropped.

    One block may not tell whether 01/03/2024 is in March or in January, or whether the column has
    dates at all. Only then is `blocks` called, to look through the whole column until it does.

    >>> filed = DateColumn("Filed", lambda: (rows["Filed"] for rows in read()))
    >>> dates = [filed.dates(rows["Filed"]) for rows in read()]
    """

    def __init__(self, name: str, blocks: Callable[[], Iterable[Column]]) -> None:
        self._name, self._blocks = name, blocks
        self._order: int | None = None
        self._has_dates = self._has_given_notice = False

    def dates(self, block: Column) -> pa.Date32Array:
        """Null where a cell is blank or holds no date."""
        indices, readings = _read(block)
        self._learn(readings)
        if readings and not self._is_settled(readings):
            self._look_through_column(readings)
        if (None, None) in readings and not self._has_given_notice:
            self._has_given_notice = True
            give_notice(f"Some values in the column '{self._name}' are not dates, so are ignored.")
        order = self._order or _DAY_FIRST
        return pa.array([pair[order] for pair in readings], pa.date32()).take(indices)

    def _learn(self, readings: list[Readings]) -> None:
        self._has_dates |= any(map(any, readings))
        orders = {
            _DAY_FIRST if pair[0] else _MONTH_FIRST for pair in readings if pair.count(None) == 1
        }
        if self._order is not None:
            orders.add(self._order)
        if len(orders) > 1:
            raise MasmError(
                f"The column '{self._name}' has some dates with the day first and some with the "
                "month first: write them all as year-month-day."
            )
        self._order = next(iter(orders), None)

    def _is_settled(self, readings: list[Readings]) -> bool:
        is_plain = self._order is not None or all(one == other for one, other in readings)
        return self._has_dates and is_plain

    def _look_through_column(self, readings: list[Readings]) -> None:
        for block in self._blocks():
            self._learn(_read(block)[1])
            if self._is_settled(readings):
                return
        if not self._has_dates:
            raise MasmError(
                f"The column '{self._name}' holds no dates in a form such as 2024-03-31, "
                "31/03/2024 or 2024年3月31日."
            )
        raise MasmError(
            f"No date in the column '{self._name}' has a day above 12, so nothing tells whether "
            "the day or the month comes first: write the dates as year-month-day."
        )


def as_dates(column: Column, name: str) -> pa.Date32Array:
    """A whole column as dates. For one that comes in blocks, use `DateColumn`."""
    return DateColumn(name, lambda: [column]).dates(column)


def is_mostly_dates(column: Column) -> bool | None:
    """Whether most cells that are not blank hold a date. None if all are blank."""
    indices, readings = _read(column)
    is_date = pa.array(list(map(any, readings)), pa.bool_()).take(indices)
    return pc.mean(is_date).as_py() > 0.5 if readings else None


def _read(column: Column) -> tuple[pa.Array, list[Readings]]:
    """The readings of the distinct values, which are few without their times, and each cell's."""
    text = column_as_text(pa.chunked_array(column if hasattr(column, "chunks") else [column]))
    text = pc.utf8_trim_whitespace(pc.utf8_normalize(text.combine_chunks(), "NFKC"))
    text = pc.replace_substring_regex(text, _TIME, r"\1")
    encoded = pc.if_else(pc.equal(text, ""), None, text).dictionary_encode()
    return encoded.indices, [_readings(value.lower()) for value in encoded.dictionary.to_pylist()]


def _readings(value: str) -> Readings:
    if found := _YEAR_LAST.fullmatch(value):
        first, second, year = found.groups()
        return _date(year, second, first), _date(year, first, second)
    found = next(filter(None, (form.fullmatch(value) for form in _FORMS)), None)
    date = _date(**found.groupdict()) if found else None
    return date, date


def _date(year: str, month: str, day: str) -> dt.date | None:
    named = (at for at, name in enumerate(_MONTHS.split(), 1) if name.startswith(month))
    full_year = int(year)
    if len(year) == 2:
        full_year = _FIRST_SHORT_YEAR + (full_year - _FIRST_SHORT_YEAR) % 100
    with suppress(ValueError):
        return dt.date(full_year, int(month) if month.isdigit() else next(named, 0), int(day))
    return None
