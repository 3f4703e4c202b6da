"""What is left to read, with large files split so that all readers have work."""

from collections.abc import Iterator, Mapping
from functools import partial

from masm_ray.bulk.batches import Input
from masm_ray.records import Columns
from masm_ray.records.splits import split_file
from masm_ray.results.recovery import RowRanges
from masm_ray.storage import StoredFile
from masm_ray.tasks import REQUESTS_AT_ONCE, MapTasks, in_threads

LEAST_SPLIT_BYTES = 32 * 2**20
SHARES_PER_READER = 4  # so that readers finish together


def inputs_left(
    todo: Mapping[str, StoredFile], done: Mapping[str, RowRanges], totals: Mapping[str, int]
) -> list[Input]:
    """A file that an unfinished run read to its end, and classified, is not opened."""
    return [
        Input(source, file, done.get(path))
        for source, (path, file) in enumerate(todo.items())
        if len(done.get(path, ())) != totals.get(path)
    ]


def with_splits(
    inputs: list[Input], columns: Columns, readers: int, map_tasks: MapTasks
) -> Iterator[Input]:
    """Splitting JSON Lines costs a second reading, so only files well over a share are split."""
    share = sum(each.size for each in inputs) // (SHARES_PER_READER * readers)
    share = max(share, LEAST_SPLIT_BYTES)
    large = [each.file for each in inputs if each.size > 2 * share and readers > 1]
    split = partial(split_file, columns=columns, split_bytes=share, map_tasks=map_tasks)
    splits = dict(zip(large, in_threads(split, large, REQUESTS_AT_ONCE), strict=True))
    for each in inputs:
        if own := splits.get(each.file):
            records = sum(split.rows for split in own)
            yield from (each._replace(split=split, records=records) for split in own)
        else:
            yield each
