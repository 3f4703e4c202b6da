"""Finding the rows of a journal that a later copy replaces, without holding every key in memory."""

import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing

import pyarrow as pa

from masm_ray.errors import MasmError

KEY_COLUMNS = ("request_id", "source_row", "time")
_ROWS_AT_ONCE = 1 << 16
_ALL_BUT_THE_LATEST = """
    SELECT file, position FROM (
        SELECT file, position, row_number() OVER (
            PARTITION BY request_id, source_row ORDER BY time DESC, file DESC, position DESC
        ) AS rank FROM keys
    ) WHERE rank > 1
"""


def superseded_rows(files: Iterable[pa.Table]) -> dict[int, array[int]]:
    """Their positions, by the number of their file. Of two copies, the later file's is kept."""
    positions: dict[int, array[int]] = defaultdict(lambda: array("q"))
    try:
        # A nameless database sorts on disk, in a file that is gone even if this process is killed.
        with closing(sqlite3.connect("")) as database:
            database.execute("CREATE TABLE keys (file, position, request_id, source_row, time)")
            for number, keys in enumerate(files):
                for start in range(0, len(keys), _ROWS_AT_ONCE):
                    some = keys.slice(start, _ROWS_AT_ONCE)
                    columns = (some["request_id"], some["source_row"], some["time"].cast("int64"))
                    values = (column.to_pylist() for column in columns)
                    rows = zip(range(start, start + len(some)), *values, strict=True)
                    database.executemany(f"INSERT INTO keys VALUES ({number}, ?, ?, ?, ?)", rows)
            for number, position in database.execute(_ALL_BUT_THE_LATEST):
                positions[number].append(position)
    except sqlite3.OperationalError as error:
        raise MasmError(f"Cannot sort the answers in the temporary folder: {error}.") from error
    return dict(positions)
