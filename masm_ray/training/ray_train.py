"""Preprocessing with Ray Data, and the training loop on Ray Train's TorchTrainer."""

import logging
import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import ray
import ray.data
import ray.train.torch
import torch
from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.util.placement_group import placement_group, remove_placement_group

from masm_ray.cluster import plain_task_errors, this_node
from masm_ray.cluster.environment import environment_variables
from masm_ray.cluster.quiet import quieten_data
from masm_ray.cluster.ray_internals import keep_sigint_handler
from masm_ray.errors import MasmError
from masm_ray.model import Model
from masm_ray.storage import Location
from masm_ray.training.checkpoint import Checkpoint
from masm_ray.training.hardware import Crew
from masm_ray.training.keeper import Keeper, Progress
from masm_ray.training.learner import Learner
from masm_ray.training.loop import run_loop
from masm_ray.training.preprocessing import Preprocessor
from masm_ray.training.syllabus import Syllabus

MOST_FAILURES = 5
SECONDS_TO_GET_WORKERS = 20 * 60  # a new cloud node must boot and install the project
_TEXTS_PER_BLOCK = 10_000
_SECONDS_BETWEEN_POLLS = 0.25


def train_on_ray(
    model: Model,
    syllabus: Syllabus,
    preprocessor: Preprocessor,
    texts: list[str],
    fingerprint: dict[str, Any],
    checkpoint_file: Location,
    crew: Crew,
    watch: Callable[[Progress], None],
) -> None:
    """Train until `checkpoint_file` holds a finished run."""
    _await_resources(crew)
    start = ray.put(model.to_bundle())
    keeper: Any = ray.remote(num_cpus=0, label_selector=this_node())(Keeper).remote(checkpoint_file)
    config = {
        "model": start,
        "syllabus": ray.put(syllabus),
        "tokens": _preprocess(start, preprocessor, texts),
        "fingerprint": fingerprint,
        "keeper": keeper,
        "threads": crew.cpus_each,
    }
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    with (
        TemporaryDirectory() as scratch,
        environment_variables(RAY_TRAIN_HEALTH_CHECK_INTERVAL_S="0.5"),
        _watched(keeper, watch),
        plain_task_errors(),
    ):
        trainer = ray.train.torch.TorchTrainer(
            _work,
            train_loop_config=config,
            torch_config=ray.train.torch.TorchConfig(backend="nccl" if crew.on_gpu else "gloo"),
            scaling_config=ScalingConfig(
                num_workers=crew.workers,
                use_gpu=crew.on_gpu,
                resources_per_worker=crew.resources_each,
            ),
            run_config=RunConfig(
                storage_path=scratch, failure_config=FailureConfig(max_failures=MOST_FAILURES)
            ),
        )
        try:
            with keep_sigint_handler(trainer):
                trainer.fit()
        except TrainingFailedError as error:
            cause = str(error).strip().splitlines()[-1].rstrip(".")
            message = f"Training failed {MOST_FAILURES + 1} times, the last with: {cause}."
            ray.get(keeper.fail.remote(message))
        except BaseException:
            keeper.fail.remote("Training was interrupted.")  # the caller's own Ray may stay up
            raise
    if problem := ray.get(keeper.progress.remote()).error:
        raise MasmError(problem)


def _work(config: dict[str, Any]) -> None:
    """One worker. After a failure Ray starts them all again, and they load the last checkpoint."""
    keeper = config["keeper"]
    if ray.get(keeper.progress.remote()).error:
        return
    torch.set_num_threads(config["threads"])
    model = Model.from_bundle(ray.get(config["model"])).to(ray.train.torch.get_device())
    blocks = pa.concat_tables(ray.get(config["tokens"])).sort_by("first_row")
    tokens = [item for block in blocks["tokens"] for item in pickle.loads(block.as_buffer())]
    learner = Learner(model, ray.get(config["syllabus"]), tokens)
    saved = ray.get(keeper.load.remote())
    if torch.distributed.is_initialized():
        torch.distributed.barrier()  # or a slow worker would load what the first has just saved
    checkpoint = Checkpoint.from_bytes(saved) if saved else Checkpoint(config["fingerprint"])

    def keep(checkpoint: Checkpoint) -> None:
        ray.get(keeper.save.remote(checkpoint.to_bytes(), checkpoint.curve))

    try:
        run_loop(learner, checkpoint, keep, keeper.reach.remote)
    except ray.exceptions.RayTaskError:
        raise  # only this worker knows, so let Ray stop the others
    except MasmError as error:
        ray.get(keeper.fail.remote(str(error)))


def _preprocess(model: Any, preprocessor: Preprocessor, texts: list[str]) -> list[Any]:
    """References to blocks of pickled tokens, which never leave the object store."""

    def tokenise(block: pa.Table) -> pa.Table:
        encoder = Model.from_bundle(ray.get(model)).encoder
        rows = block["row"].to_pylist()
        tokens = pickle.dumps(preprocessor.tokens(encoder, rows, block["text"].to_pylist()))
        return pa.table({"first_row": rows[:1], "tokens": pa.array([tokens], pa.large_binary())})

    table = pa.table({"row": range(len(texts)), "text": pa.array(texts, pa.large_string())})
    starts = range(0, len(table), _TEXTS_PER_BLOCK)
    quieten_data(ray.data.DataContext.get_current())
    dataset = ray.data.from_arrow([table.slice(at, _TEXTS_PER_BLOCK) for at in starts])
    tokenised = dataset.map_batches(tokenise, batch_size=None, batch_format="pyarrow")
    blocks: list[Any] = tokenised.to_arrow_refs()
    return blocks


def _await_resources(crew: Crew) -> None:
    """Have an autoscaler add the nodes, or give up."""
    group = placement_group([crew.resources_each] * crew.workers)
    try:
        if not group.wait(SECONDS_TO_GET_WORKERS):
            raise MasmError(
                f"The cluster had no room for {crew} within {SECONDS_TO_GET_WORKERS // 60} "
                "minutes: check its other jobs and your cloud quota."
            )
    finally:
        remove_placement_group(group)


@contextmanager
def _watched(keeper: Any, watch: Callable[[Progress], None]) -> Iterator[None]:
    over = threading.Event()

    def poll() -> None:
        while not over.wait(_SECONDS_BETWEEN_POLLS):
            watch(ray.get(keeper.progress.remote()))

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
    watch(ray.get(keeper.progress.remote()))
