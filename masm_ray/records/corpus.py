"""An unlabelled corpus: its records, and a uniform sample of them."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.records import limits
from masm_ray.records.clusters import choose_clusters
from masm_ray.records.columns import Columns
from masm_ray.records.files import Patterns, find_record_files
from masm_ray.records.reader import ReadAttempt, read_records
from masm_ray.records.reservoir import Reservoir
from masm_ray.storage import StoredFile

_THREADS = 16
_READ_AHEAD_BYTES = 1 << 20  # A larger file is not slowed by the wait for it, and takes memory.


def sample_texts(patterns: Patterns, columns: Columns, size: int, seed: int) -> list[str]:
    """Up to `size` distinct texts, in random order.

    A small corpus is read whole, and its sample depends only on the texts and their order, not on
    formats, file boundaries or paths. Of a large one, only random clusters of records are read.
    """
    files, rng, reservoir = (
        find_record_files(patterns),
        np.random.default_rng(seed),
        Reservoir(size),
    )
    budget = max(limits.SAMPLED_BYTES, size * limits.SAMPLED_BYTES_PER_RECORD)
    most_files = max(limits.MAX_FILES_SAMPLED_WHOLE, 2 * size)
    with _threads() as threads:
        if len(files) <= most_files and sum(file.size for file in files) <= 2 * budget:
            for block in _read_files(files, columns, threads):
                texts = block["text"].drop_null()
                reservoir.add(texts, rng.random(len(texts)))
        else:
            clusters = choose_clusters(files, columns, size, budget, rng, threads)
            samples = ((cluster.sample(size, rng.spawn(1)[0]), True) for cluster in clusters)
            for block in _in_order(samples, threads):
                reservoir.add(block["text"], block["key"].to_numpy())
    return list(reservoir.lowest())


def ids_of_texts(patterns: Patterns, columns: Columns, texts: Sequence[str]) -> dict[str, str]:
    """The id of the first record with each of these texts. Reading stops once all are found."""
    wanted, ids = pa.array(set(texts), pa.string()), dict[str, str]()
    with _threads() as threads:
        for block in _read_files(find_record_files(patterns), columns, threads) if texts else ():
            found = block.filter(pc.is_in(block["text"], wanted))
            for text, own in zip(found["text"].to_pylist(), found["id"].to_pylist(), strict=True):
                ids.setdefault(text, own)
            if len(ids) == len(wanted):
                break
    return ids


@contextmanager
def _threads() -> Iterator[Executor]:
    threads = ThreadPoolExecutor(_THREADS)
    try:
        yield threads
    finally:  # An interrupt must not wait for the reads that are queued or under way.
        threads.shutdown(wait=False, cancel_futures=True)


def _read_files(
    files: Sequence[StoredFile], columns: Columns, threads: Executor
) -> Iterator[pa.Table]:
    reads = ((read_records(file, columns), file.size <= _READ_AHEAD_BYTES) for file in files)
    return _in_order(reads, threads)


def _in_order(
    reads: Iterable[tuple[Iterator[pa.Table], bool]], threads: Executor
) -> Iterator[pa.Table]:
    """The blocks of each read, which comes with whether a thread may start it ahead of its turn.

    A file that cannot be read is skipped with a notice, unless no other has records.
    """

    def started(read: tuple[Iterator[pa.Table], bool]) -> tuple[ReadAttempt, Iterator[pa.Table]]:
        blocks = iter(attempt := ReadAttempt(read[0]))
        # Asking for a second block takes most files to their end.
        return attempt, chain(list(islice(blocks, 2 if read[1] else 0)), blocks)

    errors: dict[str, MasmError] = {}
    told: set[str] = set()  # Each cluster of a file gives the same notices.
    found = False
    for attempt, blocks in threads.map(started, reads, buffersize=_THREADS):
        has_records = False
        for block in blocks:
            has_records = True
            yield block
        for notice in attempt.notices:
            if notice not in told:
                told.add(notice)
                give_notice(notice)
        if attempt.error:
            errors.setdefault(str(attempt.error), attempt.error)
        elif has_records:
            found = True
    if errors and not found:
        raise next(iter(errors.values()))
    for error in errors:
        give_notice(f"A file is left out of the sample: {error}")
