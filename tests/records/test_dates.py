import datetime as dt
from itertools import pairwise
from random import Random

import pyarrow as pa
import pytest

from masm_ray.errors import MasmError
from masm_ray.notices import notices_sent_to
from masm_ray.records.dates import DateColumn, as_dates, is_mostly_dates
from masm_ray.records.typed_cells import column_as_cells

MARCH = dt.date(2024, 3, 1)


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-01",
        " 2024/3/1 23:59",
        "2024.03.01",
        "2024-03-01T23:30:00.5-08:00",
        "2024年3月1日",
        "2024年03月01日下午3时",
        "２０２４年３月１日 10:00",
        "1st March 2024",
        "01-Mar-24",
        "Mar. 1, 2024, 4:05 PM",
        20240301,
        MARCH,
        dt.datetime(2024, 3, 1, 23, 59),
        dt.datetime(2024, 3, 1, 0, 30, tzinfo=dt.timezone(dt.timedelta(hours=8))),
    ],
)
def test_a_date_is_the_day_as_it_was_written(value):
    column = pa.chunked_array([[value, None]])
    for kind in column, column.chunk(0), column_as_cells(column):
        assert as_dates(kind, "Filed").to_pylist() == [MARCH, None]


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%y %H:%M", "%d.%m.%y", "%Y-%m-%d", "%d %B %Y"])
def test_blocks_give_the_same_dates_however_the_column_is_cut(form):
    rng = Random(0)
    dates = [dt.date(1970, 1, 1) + dt.timedelta(rng.randrange(30_000)) for _ in range(200)]
    dates.sort(key=lambda date: date.day)  # so the first blocks settle nothing
    cuts = [0, 0, *sorted(rng.sample(range(200), 30)), 200]
    texts = pa.array([date.strftime(form) for date in dates])
    blocks = [texts[start:end] for start, end in pairwise(cuts)]
    column = DateColumn("Filed", lambda: blocks)
    assert [date for block in blocks for date in column.dates(block).to_pylist()] == dates


@pytest.mark.parametrize(
    ("blocks", "cause"),
    [
        ([["01/03/1987"], ["05/04/1987"]], "whether the day or the month comes first"),
        ([["13/03/1987"], ["03/14/1987"]], "some dates with the day first and some"),
        ([[""], ["case 1987", "1987"]], "holds no dates"),
    ],
)
def test_a_column_that_cannot_be_read_is_refused_and_not_quoted(blocks, cause):
    column = DateColumn("Filed", lambda: map(pa.array, blocks))
    with pytest.raises(MasmError, match=cause) as error:
        [column.dates(pa.array(block)) for block in blocks]
    assert "'Filed'" in str(error.value) and "1987" not in str(error.value)


def test_values_that_are_not_dates_are_null_with_one_notice():
    blocks, notices = [pa.array(["n/a"]), pa.array(["2024-02-30", "2024-03-01", " "])], []
    column = DateColumn("Filed", lambda: blocks)
    with notices_sent_to(notices.append):
        assert [column.dates(b).to_pylist() for b in blocks] == [[None], [None, MARCH, None]]
    assert len(notices) == 1


def test_a_column_is_of_dates_if_most_of_its_values_are():
    assert is_mostly_dates(pa.array(["1/2/24", "1/2/24", "n/a", "", ""]))
    assert is_mostly_dates(pa.array(["north", "2024", "2024-03-01"])) is False
    assert is_mostly_dates(pa.array(["", None])) is None
