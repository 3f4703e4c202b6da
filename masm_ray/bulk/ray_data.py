"""The read and classify steps as a Ray Data pipeline.

Results come back to the driver, which alone writes. Local files are read on the driver's node.
So no worker ever needs to see the driver's disk. When a worker is lost, a new pool, sized for the
nodes that are left, takes the records that have no result yet.
"""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import ray
import ray.data
from ray.data.block import BlockMetadata
from ray.data.exceptions import ExecutionTimeoutError

from masm_ray.bulk.batches import Reader, classify_batch
from masm_ray.bulk.pool import Pool, plan_pool
from masm_ray.bulk.remainder import Remainder
from masm_ray.classifier import Classifier
from masm_ray.classifier.answers import Detail
from masm_ray.cluster import connect, live_nodes, plain_task_errors, this_node
from masm_ray.cluster.quiet import quieten_data
from masm_ray.cluster.ray_internals import usable_cores
from masm_ray.effort import Effort
from masm_ray.errors import MasmError

MIB = 2**20
CLASSIFIER_STORE_BYTES = 1024 * MIB  # in an embedded Ray; only what is used takes memory
IN_FLIGHT_PER_WORKER = 64 * MIB
WORKERS_PER_READER = 4
WORKER_FAILURES = (
    ExecutionTimeoutError,
    ray.exceptions.LocalRayletDiedError,
    ray.exceptions.NodeDiedError,
    ray.exceptions.ObjectLostError,
    ray.exceptions.OutOfMemoryError,
    ray.exceptions.RayActorError,
    ray.exceptions.WorkerCrashedError,
)
STALL_SECONDS = 1800  # with no batch finished, after which the pool counts as lost
MOST_LOSSES_IN_A_ROW = 5


class RecordSource(ray.data.Datasource):
    def __init__(self, readers: list[Reader]) -> None:
        super().__init__()
        self.readers = readers

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, *args: Any, **kwargs: Any) -> list[ray.data.ReadTask]:
        unknown = BlockMetadata(num_rows=None, size_bytes=None, input_files=None, exec_stats=None)
        return [ray.data.ReadTask(_reading(each), unknown) for each in self.readers]


class Classify:
    """One actor of the pool."""

    def __init__(self, shared: list[ray.ObjectRef], effort: Effort, detail: Detail) -> None:
        # The weights stay in the object store, one copy a node.
        self.classifier = ray.get(shared[0])
        self.options = (effort, detail)

    def __call__(self, block: pa.Table) -> pa.Table:
        return _packed(classify_batch(_unpacked(block), self.classifier, *self.options))


def classify_on_ray(
    reader: Reader,
    classifier: Classifier,
    effort: Effort,
    detail: Detail,
    *,
    in_order: bool,
    address: str | None,
    workers: int | None,
) -> Iterator[pa.Table]:
    store_bytes = CLASSIFIER_STORE_BYTES + 2 * IN_FLIGHT_PER_WORKER * (workers or usable_cores())
    cpus = max(workers or 0, usable_cores())
    with connect(address, logical_cpus=cpus, object_store_bytes=store_bytes), plain_task_errors():
        arguments, remainder = ([ray.put(classifier)], effort, detail), Remainder(reader)
        losses = 0
        while (reader := remainder.reader()).files:
            pool = plan_pool(live_nodes(), effort, workers)
            try:
                for batch in _pipeline(reader, pool, arguments, in_order):
                    remainder.mark_done(batch)
                    losses = 0
                    yield batch
                return
            except WORKER_FAILURES as error:
                if (losses := losses + 1) == MOST_LOSSES_IN_A_ROW:
                    raise MasmError(
                        f"Workers were lost {losses} times without classifying anything "
                        f"({type(error).__name__}). If memory ran out, give fewer --workers."
                    ) from error


def _pipeline(
    reader: Reader, pool: Pool, arguments: tuple[Any, ...], in_order: bool
) -> Iterator[pa.Table]:
    """Ray's retries are off: a lost actor's batches would wait for a node to restart it on."""
    # Readers that ran ahead of the one being written would only pile up batches.
    reading_at_once = 1 if in_order else -(-pool.size // WORKERS_PER_READER)
    readers = [reader] if reading_at_once == 1 else reader.split(4 * reading_at_once)

    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # from Ray 2.64 on
    # Readers reserve no CPU, or a pool that fills the cluster would starve them.
    records = ray.data.read_datasource(
        RecordSource(readers),
        override_num_blocks=len(readers),
        compute=ray.data.TaskPoolStrategy(size=reading_at_once),
        num_cpus=0,
        label_selector=this_node() if reader.is_local else None,
        ray_remote_args={"max_retries": 0},
    )
    _configure(records.context, IN_FLIGHT_PER_WORKER * pool.size, in_order)
    results = records.map_batches(
        Classify,
        fn_constructor_args=arguments,
        batch_size=None,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(
            min_size=pool.available_now, initial_size=pool.size, max_size=pool.size
        ),
        num_cpus=pool.cpus_each,
        num_gpus=pool.gpus_each,
        max_restarts=0,
    )
    blocks = results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
    return map(_unpacked, blocks)


def _reading(reader: Reader) -> Callable[[], Iterator[pa.Table]]:
    """Not a `partial`: Ray asks for the name of a task that is over 1 MB, as with many files."""
    return lambda: map(_packed, reader.batches())


def _packed(batch: pa.Table) -> pa.Table:
    """Serialise the batch into a block of one cell.

    Ray Data joins and splits blocks as it sees fit, and cannot join files whose columns differ.
    """
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, batch.schema) as writer:
        writer.write_table(batch)
    content = stream.getvalue()
    offsets = pa.array([0, content.size], pa.int64()).buffers()[1]
    cell = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, content])
    return pa.table({"batch": cell})


def _unpacked(block: pa.Table) -> pa.Table:
    (cell,) = block["batch"]
    return pa.ipc.open_stream(cell.as_buffer()).read_all()


def _configure(context: ray.data.DataContext, in_flight_bytes: int, in_order: bool) -> None:
    context.target_max_block_size = 1  # so each batch is passed on at once, and alone
    context.execution_options.preserve_order = in_order
    context.execution_options.resource_limits = ray.data.ExecutionResources.for_limits(
        object_store_memory=in_flight_bytes
    )
    context.execution_no_progress_timeout_s = STALL_SECONDS
    quieten_data(context)
