"""Who does a run's work: this process, or Ray's workers."""

import os
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

from masm_ray.bulk.answering import Answerer
from masm_ray.bulk.batches import Batch, Reader
from masm_ray.bulk.pool import Workload
from masm_ray.bulk.receipts import Receipt
from masm_ray.storage import Location
from masm_ray.tasks import MapTasks, in_threads

MOST_THREADS = 4  # as many students as one thread can read and write for


class Steps(NamedTuple):
    """`write` needs the results `folder`. With none, it needs the driver and the input's order."""

    answerer: Answerer
    write: Callable[[Batch], Receipt]
    folder: Location | None


class Workers(Protocol):
    @property
    def readers(self) -> int:
        """How many inputs are read at once."""

    def map_near(self, files: Location) -> MapTasks:
        """For tasks that must see these files."""

    def receipts(self, reader: Reader, steps: Steps) -> Generator[Receipt]:
        """Read, classify and write."""


class InProcess:
    """Students work in threads. This one reads, asks the teacher, which has its own, and writes."""

    readers = 1

    def __init__(self, work: Workload) -> None:
        self._threads = min(os.process_cpu_count() or 1, MOST_THREADS)
        self._batch_bytes = work.batch_bytes(self._threads)

    def map_near(self, files: Location) -> MapTasks:
        return in_threads

    def receipts(self, reader: Reader, steps: Steps) -> Generator[Receipt]:
        def ask_student(batch: Batch) -> Batch:
            return Batch(steps.answerer.ask_student(batch.rows), batch.endings)

        batches = reader.batches(self._batch_bytes)
        with ThreadPoolExecutor(self._threads) as students:
            for rows, endings in students.map(ask_student, batches, buffersize=self._threads):
                yield steps.write(Batch(steps.answerer.ask_teacher(rows), endings))
