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
from masm_ray.training.checkpoint_actor import CheckpointActor, Progress
from masm_ray.training.learner import EpisodeSpec, Learner
from masm_ray.training.loop import run_loop
from masm_ray.training.preprocessing import Preprocessor
from masm_ray.training.worker_plan import WorkerPlan

MAX_FAILURES = 5
SECONDS_TO_GET_WORKERS = 20 * 60  # a new cloud node must boot and install the project
_TEXTS_PER_BLOCK = 10_000
_SECONDS_BETWEEN_POLLS = 0.25


def train_on_ray(
    model: Model,
    spec: EpisodeSpec,
    preprocessor: Preprocessor,
    texts: list[str],
    fingerprint: dict[str, Any],
    checkpoint_file: Location,
    worker_plan: WorkerPlan,
    watch: Callable[[Progress], None],
) -> None:
    """Train until `checkpoint_file` holds a finished run."""
    _await_resources(worker_plan)
    bundle = ray.put(model.to_bundle())
    actor_class: Any = ray.remote(num_cpus=0, label_selector=this_node())(CheckpointActor)
    actor = actor_class.remote(checkpoint_file)
    inputs = {
        "model": bundle,
        "spec": ray.put(spec),
        "tokens": _preprocess(bundle, preprocessor, texts),
        "fingerprint": fingerprint,
        "actor": actor,
        "threads": worker_plan.cpus_each,
    }
    backend = "nccl" if worker_plan.on_gpu else "gloo"
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    with (
        TemporaryDirectory() as scratch,
        environment_variables(RAY_TRAIN_HEALTH_CHECK_INTERVAL_S="0.5"),
        _watched(actor, watch),
        plain_task_errors(),
    ):
        trainer = ray.train.torch.TorchTrainer(
            _train_loop_per_worker,
            train_loop_config=inputs,
            torch_config=ray.train.torch.TorchConfig(backend=backend),
            scaling_config=ScalingConfig(
                num_workers=worker_plan.workers,
                use_gpu=worker_plan.on_gpu,
                resources_per_worker=worker_plan.resources_each,
            ),
            run_config=RunConfig(
                storage_path=scratch, failure_config=FailureConfig(max_failures=MAX_FAILURES)
            ),
        )
        try:
            with keep_sigint_handler(trainer):
                trainer.fit()
        except TrainingFailedError as error:
            cause = str(error).strip().splitlines()[-1].rstrip(".")
            message = f"Training failed {MAX_FAILURES + 1} times, the last with: {cause}."
            ray.get(actor.fail.remote(message))
        except BaseException:
            actor.fail.remote("Training was interrupted.")  # the caller's own Ray may stay up
            raise
    if problem := ray.get(actor.progress.remote()).error:
        raise MasmError(problem)


def _train_loop_per_worker(inputs: dict[str, Any]) -> None:
    """After a failure Ray restarts all the workers, and each loads the last checkpoint."""
    actor = inputs["actor"]
    if ray.get(actor.progress.remote()).error:
        return
    torch.set_num_threads(inputs["threads"])
    model = Model.from_bundle(ray.get(inputs["model"])).to(ray.train.torch.get_device())
    blocks = pa.concat_tables(ray.get(inputs["tokens"])).sort_by("first_row")
    tokens = [item for block in blocks["tokens"] for item in pickle.loads(block.as_buffer())]
    learner = Learner(model, ray.get(inputs["spec"]), tokens)
    saved = ray.get(actor.load.remote())
    if torch.distributed.is_initialized():
        torch.distributed.barrier()  # or a slow worker would load what the first has just saved
    checkpoint = Checkpoint.from_bytes(saved) if saved else Checkpoint(inputs["fingerprint"])

    def save(checkpoint: Checkpoint) -> None:
        ray.get(actor.save.remote(checkpoint.to_bytes(), checkpoint.curve))

    try:
        run_loop(learner, checkpoint, save, actor.set_step.remote)
    except ray.exceptions.RayTaskError:
        raise  # only this worker knows, so let Ray stop the others
    except MasmError as error:
        ray.get(actor.fail.remote(str(error)))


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


def _await_resources(worker_plan: WorkerPlan) -> None:
    """Reserve and release the resources, which makes an autoscaler add nodes."""
    group = placement_group([worker_plan.resources_each] * worker_plan.workers)
    try:
        if not group.wait(SECONDS_TO_GET_WORKERS):
            raise MasmError(
                f"The cluster had no room for {worker_plan} within {SECONDS_TO_GET_WORKERS // 60} "
                "minutes: check its other jobs and your cloud quota."
            )
    finally:
        remove_placement_group(group)


@contextmanager
def _watched(actor: Any, watch: Callable[[Progress], None]) -> Iterator[None]:
    finished = threading.Event()

    def poll() -> None:
        while not finished.wait(_SECONDS_BETWEEN_POLLS):
            watch(ray.get(actor.progress.remote()))

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
    watch(ray.get(actor.progress.remote()))
