"""What each of Ray Train's workers runs."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import ray.train
import torch

from masm_ray.cluster import plain_task_errors
from masm_ray.encoders.device import best_device
from masm_ray.model import Model
from masm_ray.training.checkpoint import Checkpoint
from masm_ray.training.learner import Learner
from masm_ray.training.loop import run_loop
from masm_ray.training.token_blocks import read_token_blocks


@dataclass(frozen=True)
class Worker:
    """`model`, `spec` and `tokens` are object references, and `actor` is a `CheckpointActor`.

    `run_folder` is Ray Train's folder for the run, which only the driver's node has.
    """

    model: Any
    spec: Any
    tokens: list[Any]
    fingerprint: dict[str, Any]
    actor: Any
    run_folder: Path
    threads: int

    def train(self) -> None:
        """After a failure Ray restarts all the workers, and each loads the last checkpoint."""
        os.environ.setdefault("RAY_ANNOTATIONS_ENABLED", "1")  # puts reports on Grafana's charts
        torch.set_num_threads(self.threads)
        model = Model.from_bundle(ray.get(self.model)).to(best_device())
        learner = Learner(model, ray.get(self.spec), read_token_blocks(self.tokens))
        with plain_task_errors():
            saved = ray.get(self.actor.load.remote())
            checkpoint = Checkpoint.from_bytes(saved) if saved else Checkpoint(self.fingerprint)
            run_loop(learner, checkpoint, self._report, self.actor.set_step.remote)

    def _report(self, checkpoint: Checkpoint) -> None:
        point = checkpoint.curve[-1]
        folder = self.run_folder / f"step-{point.step}"

        def upload(pointer: ray.train.Checkpoint, name: str) -> ray.train.Checkpoint:
            ray.get(self.actor.save.remote(checkpoint.to_bytes(), checkpoint.curve, folder))
            return pointer

        is_rank_zero = ray.train.get_context().get_world_rank() == 0
        ray.train.report(
            point._asdict(),
            checkpoint=ray.train.Checkpoint.from_directory(folder) if is_rank_zero else None,
            checkpoint_dir_name=folder.name,
            checkpoint_upload_fn=upload,
        )
