"""Cluster sampling: which parts of a corpus to read, when it is too large to read whole.

The large files are laid end to end and cut into equal strata, with one random point in each. A
point picks the smallest unit around it that can be read alone: a window of plain text, a Parquet
row group, or else the whole file. Small files and documents are picked by count instead.

A cluster knows its records' chance of being read. A record's key is a random number times that
chance, so the lowest keys are a uniform sample of all records, whatever mix of files they are in.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from threading import Lock, Semaphore
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.notices import give_notice, notices_sent_to
from masm_ray.records.columns import Columns
from masm_ray.records.compression import stored_bytes_per_chunk
from masm_ray.records.formats import PARQUET_SUFFIX, WORKBOOK_SUFFIXES, is_document, parquet
from masm_ray.records.reader import (
    read_blocks,
    source_of,
    texts_and_problems,
    with_default_fallback,
)
from masm_ray.records.reservoir import Reservoir
from masm_ray.records.windows import Windows
from masm_ray.storage import StoredFile

POINTS = 1024
_RANKS = 16  # Of so many neighbouring points, as few as one may pick a unit that is slow to read.
_BLOCKS_PER_POINT = 4
_DOMINANT_SHARE = 1 / 8  # The start of a unit with more of the corpus cannot stand for the rest.
_MAX_TXT_DOCUMENT_BYTES = 1 << 20  # A larger `.txt` file is likely to be a table.
_LARGE_BYTES = 1 << 20
_ONE_WORKBOOK = Lock()  # A workbook is held in memory whole.
_FEW_LARGE_READS = Semaphore(4)  # Each holds several blocks.
_ADVICE = (
    "Plain CSV or JSON Lines, or Parquet with small row groups, is sampled quickly and evenly."
)


class Cluster(NamedTuple):
    """`read` yields texts, and returns the share of its unit that it read, if that was not all."""

    read: Callable[[], Generator[pa.ChunkedArray, None, float | None]]
    chance: float

    def sample(self, size: int, rng: np.random.Generator) -> Iterator[pa.Table]:
        """Its `text` and `key` for the `size` lowest keys, as one table."""
        reservoir, blocks, has_records = Reservoir(size), self.read(), False
        while True:
            try:
                texts, has_records = next(blocks).drop_null(), True
            except StopIteration as end:
                chance = self.chance * (end.value or 1)
                break
            reservoir.add(texts, rng.random(len(texts)))
        if has_records:
            lowest = reservoir.lowest()
            keys = chance * np.array(list(lowest.values()))
            yield pa.table({"text": pa.array(list(lowest), pa.large_string()), "key": keys})


class _RowGroup(NamedTuple):
    span: range
    rows: int
    size: int


class _Point(NamedTuple):
    offset: int  # in its file
    rank: int


def choose_clusters(
    files: Sequence[StoredFile],
    columns: Columns,
    size: int,
    budget: int,
    rng: np.random.Generator,
    threads: Executor,
) -> list[Cluster]:
    """Enough for a sample of `size` records. Windows take about `budget` bytes in all."""
    window = budget // POINTS
    small = [file for file in files if file.size <= window or _is_one_record(file)]
    large = [file for file in files if file.size > window and not _is_one_record(file)]
    clusters = _by_count(small, columns, size, budget, rng) if small else []
    if large:
        picker = _Picker(columns, window, sum(file.size for file in large))
        points = _points_by_file(large, rng)
        for picked, notices in threads.map(picker.clusters_and_notices, points, points.values()):
            clusters += picked
            for notice in notices:
                give_notice(notice)
    return clusters


def _is_one_record(file: StoredFile) -> bool:
    may_be_table = ".txt" in file.location.name.lower() and file.size > _MAX_TXT_DOCUMENT_BYTES
    return is_document(file.location) and not may_be_table


def _by_count(
    files: list[StoredFile], columns: Columns, size: int, budget: int, rng: np.random.Generator
) -> list[Cluster]:
    """Each may hold only one record, and some of those are blank or repeated."""
    table_bytes = sum(file.size for file in files if not _is_one_record(file))
    affordable = len(files) * budget // max(table_bytes, 1)
    count = min(len(files), max(size * 5 // 4, POINTS), affordable)
    edges = np.arange(count + 1) * len(files) // count
    return [
        Cluster(
            partial(_texts_of, files[rng.integers(start, end)], columns, None), 1 / (end - start)
        )
        for start, end in pairwise(edges)
    ]


def _points_by_file(
    files: list[StoredFile], rng: np.random.Generator
) -> dict[StoredFile, list[_Point]]:
    starts = np.cumsum([0, *(file.size for file in files)])
    places = ((np.arange(POINTS) + rng.random(POINTS)) * starts[-1] / POINTS).astype(np.int64)
    ranks = rng.permuted(np.tile(np.arange(_RANKS), (POINTS // _RANKS, 1)), axis=1)
    points = defaultdict(list)
    for place, rank in zip(places, ranks.ravel(), strict=True):
        index = np.searchsorted(starts[:-1], place, side="right") - 1
        points[files[index]].append(_Point(int(place - starts[index]), int(rank)))
    return points


@dataclass(frozen=True)
class _Picker:
    columns: Columns
    window: int
    total: int  # the bytes of all the large files

    def clusters_and_notices(
        self, file: StoredFile, points: list[_Point]
    ) -> tuple[list[Cluster], list[str]]:
        notices: list[str] = []
        with notices_sent_to(notices.append):
            windows = Windows.of(file, self.columns)
        if windows:
            return list(self._windows(windows, points)), notices
        return list(self._units(file, points)), []  # Their reader gives the notices again.

    def _windows(self, windows: Windows, points: list[_Point]) -> Iterator[Cluster]:
        size = windows.source.file.size
        width = math.ceil(size / math.ceil(size / self.window))
        for index, hits in Counter(point.offset // width for point in points).items():
            window = range(index * width, min((index + 1) * width, size))
            yield Cluster(partial(windows.texts, window), self._expected(len(window)) / hits)

    def _units(self, file: StoredFile, points: list[_Point]) -> Iterator[Cluster]:
        """Row groups or the whole file. The larger they are, the fewer of the points count."""
        groups = _row_groups(file)
        sizes = [group.size for group in groups] or [file.size]
        ranks = [min(math.ceil(2 * self.window * _RANKS / size), _RANKS) for size in sizes]
        found = np.searchsorted(np.cumsum(sizes)[:-1], [x.offset for x in points], side="right")
        counted = (i for i, point in zip(found, points, strict=True) if point.rank < ranks[i])
        for index, hits in Counter(counted).items():
            is_dominant = sizes[index] >= _DOMINANT_SHARE * self.total
            group = groups[index] if groups else None
            read = partial(_start, file, self.columns, group, hits * _BLOCKS_PER_POINT, is_dominant)
            yield Cluster(read, self._expected(sizes[index]) * ranks[index] / _RANKS / hits)

    def _expected(self, size: int) -> float:
        """How many points fall in so many bytes."""
        return POINTS * size / self.total


def _row_groups(file: StoredFile) -> list[_RowGroup]:
    if not file.location.name.lower().endswith(PARQUET_SUFFIX):
        return []
    try:
        groups = enumerate(parquet.row_groups(file))
    except MasmError:  # Reading it whole reports the cause.
        return []
    return [_RowGroup(range(index, index + 1), rows, size) for index, (rows, size) in groups]


def _start(
    file: StoredFile, columns: Columns, group: _RowGroup | None, most_blocks: int, is_dominant: bool
) -> Generator[pa.ChunkedArray, None, float | None]:
    """The first blocks of a unit that cannot be entered in the middle, or all of a dominant one."""
    if _is_workbook(file):  # Its first block takes nearly as long as all of them.
        yield from _texts_of(file, columns, None)
        return None
    rows = 0
    for count, texts in enumerate(_texts_of(file, columns, group)):
        if count == most_blocks and is_dominant:
            give_notice(
                f"The sample reads {'large row groups of' if group else 'all of'} {file.location} "
                f"from start to end, which takes a while. {_ADVICE}"
            )
        elif count == most_blocks:
            give_notice(
                "The sample has only the first records of some large files or row groups, such as "
                f"compressed ones, and is skewed if each is sorted by class. {_ADVICE}"
            )
            if group:
                return rows / group.rows
            return min(count * stored_bytes_per_chunk(source_of(file, columns)) / file.size, 1)
        rows += len(texts)
        yield texts
    return None


def _texts_of(
    file: StoredFile, columns: Columns, group: _RowGroup | None
) -> Generator[pa.ChunkedArray]:
    def read(own: Columns) -> Iterator[pa.ChunkedArray]:
        source = replace(source_of(file, own), span=group.span if group else None)
        return (texts_and_problems(block, source)[0] for block in read_blocks(source))

    is_large = (group or file).size > _LARGE_BYTES
    with _ONE_WORKBOOK if _is_workbook(file) else _FEW_LARGE_READS if is_large else nullcontext():
        yield from with_default_fallback(file, columns, read)


def _is_workbook(file: StoredFile) -> bool:
    return file.location.name.lower().endswith(WORKBOOK_SUFFIXES)
