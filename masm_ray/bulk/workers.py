"""Who does a run's work: this process, or Ray's workers."""

from collections.abc import Callable, Generator
from typing import NamedTuple, Protocol

from masm_ray.bulk.answering import Answerer
from masm_ray.bulk.batches import Batch, Reader
from masm_ray.bulk.pool import Workload
from masm_ray.bulk.receipts import Receipt
from masm_ray.storage import Location
from masm_ray.tasks import MapTasks, in_threads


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
    readers = 1

    def __init__(self, work: Workload) -> None:
        self._batch_bytes = work.batch_bytes()

    def map_near(self, files: Location) -> MapTasks:
        return in_threads

    def receipts(self, reader: Reader, steps: Steps) -> Generator[Receipt]:
        for rows, endings in reader.batches(self._batch_bytes):
            yield steps.write(Batch(steps.answerer.answer(rows), endings))
