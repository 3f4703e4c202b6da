"""Running the workers with Ray Train's TorchTrainer."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray
from ray.train import (
    CheckpointConfig,
    FailureConfig,
    RunConfig,
    ScalingConfig,
    TrainingFailedError,
    UserCallback,
)
from ray.train.torch import TorchConfig, TorchTrainer

from masm_ray.cluster import plain_task_errors, this_node
from masm_ray.cluster.device import use_assigned_gpu
from masm_ray.cluster.environment import environment_variables
from masm_ray.cluster.ray_internals import aborted_by_errors, has_dashboard
from masm_ray.cluster.waiting import bounded_waits, wait_for_resources
from masm_ray.errors import MasmError
from masm_ray.model import Model
from masm_ray.storage import Location
from masm_ray.training.checkpoint_actor import CheckpointActor, Progress
from masm_ray.training.learner import EpisodeSpec
from masm_ray.training.preprocessing import Preprocessor
from masm_ray.training.token_blocks import write_token_blocks
from masm_ray.training.worker import Worker
from masm_ray.training.worker_plan import WorkerPlan

MAX_FAILURES = 5
_SECONDS_BETWEEN_POLLS = 0.25
_LOSSES = (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError)


def train_on_ray(
    model: Model,
    spec: EpisodeSpec,
    preprocessor: Preprocessor,
    texts: list[str],
    fingerprint: dict[str, Any],
    checkpoint_file: Location,
    plan: WorkerPlan,
    *,
    watch: Callable[[Progress], None],
    report: Callable[[str], None],
) -> None:
    """Train until `checkpoint_file` holds a finished run."""
    bundle = ray.put(model.to_bundle())
    with plain_task_errors():
        tokens = write_token_blocks(bundle, preprocessor, texts)
    wait_for_resources([plan.resources_each] * plan.workers, "training", report)
    with TemporaryDirectory() as scratch, _checkpoint_actor(checkpoint_file, watch) as actor:
        folder = Path(scratch, f"masm-train-{model.method_name}")
        worker = Worker(bundle, ray.put(spec), tokens, fingerprint, actor, folder, plan.cpus_each)
        with bounded_waits("training", report):
            _fit(worker, plan)


def _fit(worker: Worker, plan: WorkerPlan) -> None:
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    with environment_variables(
        RAY_TRAIN_HEALTH_CHECK_INTERVAL_S="0.5",
        # `bounded_waits` sets the limit. Ray Train would count each minute's wait as a failure.
        RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S="1000000",
        RAY_TRAIN_ENABLE_STATE_TRACKING=str(int(has_dashboard())),
    ):
        trainer = TorchTrainer(
            worker.train,
            torch_config=_TorchOnCheckedDevices(backend="nccl" if plan.on_gpu else "gloo"),
            scaling_config=ScalingConfig(
                num_workers=plan.workers,
                use_gpu=plan.on_gpu,
                resources_per_worker=plan.resources_each,
            ),
            run_config=RunConfig(
                name=worker.run_folder.name,
                storage_path=str(worker.run_folder.parent),
                checkpoint_config=CheckpointConfig(num_to_keep=1),
                failure_config=FailureConfig(MAX_FAILURES, controller_failure_limit=MAX_FAILURES),
                callbacks=[_NoRetryOfUserErrors()],
            ),
        )
        try:
            with plain_task_errors(), aborted_by_errors(trainer):
                trainer.fit()
        except TrainingFailedError as error:
            cause = str(error).strip().splitlines()[-1].rstrip(".")
            raise MasmError(f"Training failed, on its last attempt with: {cause}.") from None


class _TorchOnCheckedDevices(TorchConfig):
    """Tests each worker's GPU first, since NCCL's error for a bad one would not name the cause."""

    @property
    def backend_cls(self) -> Any:
        class Backend(super().backend_cls):  # type: ignore[misc]
            def on_start(self, worker_group: Any, backend_config: TorchConfig) -> None:
                worker_group.execute(use_assigned_gpu)
                super().on_start(worker_group, backend_config)

        return Backend


class _NoRetryOfUserErrors(UserCallback):
    """Ray Train retries whatever a worker raises, but stops at an error in its controller."""

    def after_exception(self, run_context: Any, worker_exceptions: dict[int, Exception]) -> None:
        for error in worker_exceptions.values():
            if isinstance(error, MasmError):
                raise error


@contextmanager
def _checkpoint_actor(file: Location, watch: Callable[[Progress], None]) -> Iterator[Any]:
    """Start the actor, and show its progress to `watch`."""
    actor_class: Any = ray.remote(num_cpus=0, label_selector=this_node())(CheckpointActor)
    actor, finished = actor_class.remote(file), threading.Event()

    def poll() -> None:
        with suppress(*_LOSSES):  # the main thread reports it
            while not finished.wait(_SECONDS_BETWEEN_POLLS):
                watch(ray.get(actor.progress.remote()))

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield actor
        last = ray.get(actor.progress.remote())
    except _LOSSES as error:
        raise MasmError(
            f"Training lost a process on the driver's node ({type(error).__name__}): check that "
            "node's memory, and repeat the command to resume."
        ) from None
    finally:
        finished.set()
        thread.join()
        ray.kill(actor)  # or, on the caller's own Ray, a stray worker could still write
    watch(last)
