"""The read, classify and write steps as a Ray Data pipeline.

    readers ─► students, on CPUs ─► teachers, if there are GPUs ─► writers ─► receipts

Students are tasks, not actors, so Ray can repeat a lost one's batch on whichever CPU is free. A
step that needs local files runs on the driver's node, so no disk has to be shared.
"""

import math
import pickle
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import pyarrow as pa
import ray
import ray.data
from ray.data.block import BlockMetadata
from ray.data.exceptions import ExecutionTimeoutError

from masm_ray.bulk.answering import Answerer
from masm_ray.bulk.batches import Batch, Reader
from masm_ray.bulk.blocks import as_batches, as_block
from masm_ray.bulk.inputs import SHARES_PER_READER
from masm_ray.bulk.pool import MIB, Pool, Workload, plan_pool
from masm_ray.bulk.receipts import Receipt
from masm_ray.bulk.workers import Steps
from masm_ray.cluster import cluster_address, connect, plain_task_errors, this_node
from masm_ray.cluster.capacity import cluster_capacity
from masm_ray.cluster.device import use_assigned_gpu
from masm_ray.cluster.quiet import quieten_data
from masm_ray.cluster.ray_internals import data_without_autoscaling, usable_cores
from masm_ray.cluster.task_map import RETRIES, TaskMap, retry_options
from masm_ray.cluster.waiting import bounded_waits
from masm_ray.errors import MasmError
from masm_ray.storage import Location
from masm_ray.tasks import MapTasks

CLASSIFIER_STORE_BYTES = 1024 * MIB  # in an embedded Ray; only what is used takes memory
BATCHES_IN_FLIGHT = 3  # for each worker, between one step and the next
STUDENTS_PER_READER = 3
STALL_SECONDS = 1800  # with no batch finished, after which the run fails
_READ_BYTES = 8 * MIB
_USUAL_RECORD_BYTES = 1000  # for a stage on GPUs, Ray Data insists on a batch size in rows
_LOSSES = (
    ray.exceptions.LocalRayletDiedError,
    ray.exceptions.NodeDiedError,
    ray.exceptions.ObjectLostError,
    ray.exceptions.OutOfMemoryError,
    ray.exceptions.RayActorError,
    ray.exceptions.WorkerCrashedError,
)


@contextmanager
def on_ray(
    work: Workload, address: str | None, workers: int | None, report: Callable[[str], None]
) -> Iterator[OnRay]:
    cpus, is_embedded = max(workers or 0, usable_cores()), not cluster_address(address)
    in_flight = BATCHES_IN_FLIGHT * work.batch_bytes(on_gpu=True) * (workers or cpus)
    store_bytes = CLASSIFIER_STORE_BYTES + 3 * in_flight
    with connect(address, logical_cpus=cpus, object_store_bytes=store_bytes), plain_task_errors():
        try:
            yield OnRay(plan_pool(cluster_capacity(), work, workers), work, is_embedded, report)
        except _LOSSES as error:
            raise MasmError(
                f"The same work lost its worker {RETRIES + 1} times ({type(error).__name__}). "
                "If memory ran out, give fewer --workers."
            ) from error
        except ExecutionTimeoutError:
            raise MasmError(
                f"No batch was finished in {STALL_SECONDS // 60} minutes: see `ray status`."
            ) from None


class OnRay:
    def __init__(
        self, pool: Pool, work: Workload, is_embedded: bool, report: Callable[[str], None]
    ) -> None:
        self._pool, self._is_embedded, self._report = pool, is_embedded, report
        self._workers = max(pool.students, pool.teachers)
        self._batch_bytes = work.batch_bytes(self._workers, on_gpu=bool(pool.teachers))
        self.readers = max(2, math.ceil(pool.students / STUDENTS_PER_READER))

    def map_near(self, files: Location) -> MapTasks:
        return TaskMap(self._at_most(self._workers, files.is_local), files.is_local)

    def receipts(self, reader: Reader, steps: Steps) -> Generator[Receipt]:
        pool, folder = self._pool, steps.folder
        shared = _Shared(steps.answerer, steps.write if folder else None)
        # Readers that ran ahead of the one being written would only pile up batches.
        blocks = self._read(reader, self._at_most(self.readers, reader.is_local) if folder else 1)
        students_write = folder and not pool.teachers and (self._is_embedded or not folder.is_local)
        stages = 2 + bool(pool.teachers) + bool(folder and not students_write)
        self._configure(blocks.context, stages, in_order=not folder)
        students = partial(_tasks, at_once=pool.students, cpus_each=pool.cpus_each)
        if students_write:
            blocks = students(blocks, shared.answer_and_write)
        else:
            blocks = students(blocks, shared.ask_student if pool.teachers else shared.answer)
            if pool.teachers:
                blocks = self._teachers(blocks, shared)
            if folder:
                writers = self._at_most(self.readers, folder.is_local)
                blocks = _tasks(blocks, shared.write, writers, 0, on_this_node=folder.is_local)
        # Rows in input order cannot pass those that a lost teacher holds.
        waits = bounded_waits("classifying", self._report, needs_every_actor=not folder)
        with data_without_autoscaling(), waits:
            done = blocks.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
            if folder:
                yield from (pickle.loads(c.as_buffer()) for each in done for c in each["receipt"])
            else:
                yield from map(steps.write, as_batches(done))

    def _teachers(self, blocks: ray.data.Dataset, shared: _Shared) -> ray.data.Dataset:
        """Idle actors go when the input ends, which makes room to restart one from a lost node."""
        return blocks.map_batches(
            Teacher,
            fn_constructor_args=(shared,),
            batch_size=math.ceil(self._batch_bytes / _USUAL_RECORD_BYTES),
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(size=self._pool.teachers),
            num_cpus=0,  # or teachers that fill a node would starve the students
            num_gpus=self._pool.gpus_each,
            max_restarts=RETRIES,  # A limit on retries would be used up while the actor is away.
        )

    def _at_most(self, tasks: int, are_local: bool) -> int:
        return min(tasks, usable_cores()) if are_local else tasks

    def _read(self, reader: Reader, at_once: int) -> ray.data.Dataset:
        readers = reader.divided(SHARES_PER_READER * at_once if at_once > 1 else 1)
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # from Ray 2.64 on
        # Readers reserve no CPU, or students that fill the cluster would starve them.
        return ray.data.read_datasource(
            RecordSource(readers, min(self._batch_bytes // 2, _READ_BYTES)),
            override_num_blocks=len(readers),
            compute=ray.data.TaskPoolStrategy(size=at_once),
            num_cpus=0,
            label_selector=this_node() if reader.is_local else None,
            memory=0,
            ray_remote_args=retry_options(),
        )

    def _configure(self, context: ray.data.DataContext, stages: int, in_order: bool) -> None:
        context.target_max_block_size = self._batch_bytes
        context.execution_options.preserve_order = in_order
        # An equal share for each stage, or readers would fill the room that later stages need.
        context.op_resource_reservation_ratio = 1.0
        context.execution_options.resource_limits = ray.data.ExecutionResources.for_limits(
            object_store_memory=stages * BATCHES_IN_FLIGHT * self._batch_bytes * self._workers
        )
        context.execution_no_progress_timeout_s = STALL_SECONDS
        quieten_data(context)


class RecordSource(ray.data.Datasource):
    def __init__(self, readers: list[Reader], batch_bytes: int) -> None:
        super().__init__()
        self.readers, self.batch_bytes = readers, batch_bytes

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, *args: Any, **kwargs: Any) -> list[ray.data.ReadTask]:
        unknown = BlockMetadata(num_rows=None, size_bytes=None, input_files=None, exec_stats=None)
        reads = (_reading(reader, self.batch_bytes) for reader in self.readers)
        return [ray.data.ReadTask(read, unknown) for read in reads]


class _Shared:
    """The steps, which each process loads once. The weights stay in the object store."""

    def __init__(self, answerer: Answerer, write: Callable[[Batch], Receipt] | None) -> None:
        self._steps = ray.put((answerer, write))

    def ask_student(self, block: pa.Table) -> pa.Table:
        return _loaded(self._steps)[0].ask_student(block)

    def ask_teacher(self, block: pa.Table) -> pa.Table:
        return _loaded(self._steps)[0].ask_teacher(block)

    def answer(self, block: pa.Table) -> pa.Table:
        return _loaded(self._steps)[0].answer(block)

    def write(self, block: pa.Table) -> pa.Table:
        receipts = map(_loaded(self._steps)[1], as_batches([block]))
        return pa.table({"receipt": list(map(pickle.dumps, receipts))})

    def answer_and_write(self, block: pa.Table) -> pa.Table:
        return self.write(self.answer(block))


class Teacher:
    """An actor, since a process cannot change its GPU."""

    def __init__(self, shared: _Shared) -> None:
        self._shared = shared

    def __call__(self, block: pa.Table) -> pa.Table:
        return self._shared.ask_teacher(block)


@lru_cache(maxsize=1)
def _loaded(steps: ray.ObjectRef) -> Any:
    use_assigned_gpu()
    return ray.get(steps)


def _tasks(
    blocks: ray.data.Dataset,
    step: Callable[[pa.Table], pa.Table],
    at_once: int,
    cpus_each: int,
    on_this_node: bool = False,
) -> ray.data.Dataset:
    return blocks.map_batches(
        step,
        batch_size=None,
        batch_format="pyarrow",
        compute=ray.data.TaskPoolStrategy(size=at_once),
        num_cpus=cpus_each,
        label_selector=this_node() if on_this_node else None,
        memory=0,  # Ray Data's own guess changes from task to task, which would look like a wait.
        **retry_options(),
    )


def _reading(reader: Reader, batch_bytes: int) -> Callable[[], Iterator[pa.Table]]:
    """Not a `partial`: Ray asks for the name of a task that is over 1 MB, as with many files."""
    return lambda: map(as_block, reader.batches(batch_bytes))
