"""Tokenising the training texts with Ray Data, into blocks that never leave the object store."""

import pickle
from typing import Any

import pyarrow as pa
import ray
import ray.data

from masm_ray.cluster import this_node
from masm_ray.cluster.capacity import free_on_this_node
from masm_ray.cluster.device import use_assigned_gpu
from masm_ray.cluster.quiet import quieten_data
from masm_ray.model import Model
from masm_ray.training.preprocessing import Preprocessor

_TEXTS_PER_BLOCK = 10_000


def write_token_blocks(model: Any, preprocessor: Preprocessor, texts: list[str]) -> list[Any]:
    """References to the blocks. `model` is a reference to the model's bundle."""

    def tokenise(block: pa.Table) -> pa.Table:
        use_assigned_gpu()
        encoder = Model.from_bundle(ray.get(model)).encoder
        rows = block["row"].to_pylist()
        tokens = pickle.dumps(preprocessor.tokens(encoder, rows, block["text"].to_pylist()))
        return pa.table({"first_row": rows[:1], "tokens": pa.array([tokens], pa.large_binary())})

    table = pa.table({"row": range(len(texts)), "text": pa.array(texts, pa.large_string())})
    starts = range(0, len(table), _TEXTS_PER_BLOCK)
    quieten_data(ray.data.DataContext.get_current())
    # `from_arrow` would run a task for each block, and ask for a CPU for each.
    dataset = ray.data.from_blocks([table.slice(at, _TEXTS_PER_BLOCK) for at in starts])
    tokenised = dataset.map_batches(
        tokenise,
        batch_size=None,
        batch_format="pyarrow",
        compute=ray.data.TaskPoolStrategy(size=max(int(free_on_this_node().get("CPU", 0)), 1)),
        num_cpus=0,  # Ray Data has the autoscaler add more of whatever its tasks reserve
        label_selector=this_node(),  # where the blocks outlive any worker's node
    )
    blocks: list[Any] = tokenised.to_arrow_refs()
    return blocks


def read_token_blocks(blocks: list[Any]) -> list[Any]:
    """The tokens, in the order of the texts."""
    table = pa.concat_tables(ray.get(blocks)).sort_by("first_row")
    return [item for block in table["tokens"] for item in pickle.loads(block.as_buffer())]
