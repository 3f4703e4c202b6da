"""The training loop: steps, validation, early stopping and checkpoints. It needs no Ray."""

import math
import time
from collections.abc import Callable
from statistics import fmean

from torch import distributed

from masm_ray.errors import MasmError
from masm_ray.training.checkpoint import Checkpoint, Point, best_of
from masm_ray.training.learner import Learner, rank_and_world_size
from masm_ray.training.plan import TrainConfig


def run_loop(
    learner: Learner,
    checkpoint: Checkpoint,
    save: Callable[[Checkpoint], None],
    on_step: Callable[[int], None] = lambda done: None,
) -> None:
    """Continue from `checkpoint`. Every worker calls `save` after each validation.

    Only the worker of rank 0 validates, so only its checkpoint is whole.
    """
    config = learner.spec.config
    is_rank_zero = rank_and_world_size()[0] == 0

    # Processor time, so that a busy machine gives a run as many steps as an idle one.
    deadline = time.thread_time() + (config.max_seconds or math.inf)

    def validate(step: int, loss: float | None) -> bool:
        """Return whether there is time left. Rank 0 decides, so all workers stop together."""
        if is_rank_zero:
            accuracy, weights = learner.validate()
            checkpoint.curve.append(Point(step, loss, accuracy))
            if best_of(checkpoint.curve).step == step:
                checkpoint.best_weights = weights
            _capture(learner, checkpoint)
        in_time = time.thread_time() < deadline
        if distributed.is_initialized():
            shared = [(checkpoint.curve, in_time)]
            distributed.broadcast_object_list(shared)
            checkpoint.curve, in_time = shared[0]
        save(checkpoint)
        return in_time

    if checkpoint.curve:
        _restore(learner, checkpoint)
    else:
        validate(0, None)
    while learner.weights and not reason_to_stop(checkpoint.curve, config):
        done, losses = checkpoint.curve[-1].step, []
        for step in range(done, min(done + config.validate_every, config.max_steps)):
            losses.append(learner.step(step))
            if not math.isfinite(losses[-1]):
                raise MasmError(
                    f"The loss turned NaN or infinite at step {step + 1}: train again with "
                    "--restart and a lower learning_rate."
                )
            if is_rank_zero:
                on_step(step + 1)
        if not validate(done + len(losses), fmean(losses)):
            break


def reason_to_stop(curve: list[Point], config: TrainConfig) -> str | None:
    """Which limit the curve has reached: "patience", "steps" or neither."""
    if len(curve) - 1 - curve.index(best_of(curve)) >= config.patience:
        return "patience"
    return "steps" if curve[-1].step >= config.max_steps else None


def _capture(learner: Learner, checkpoint: Checkpoint) -> None:
    checkpoint.weights = learner.weights
    checkpoint.moments = {
        f"{place}/{name}": tensor
        for place, moments in learner.optimiser.state_dict()["state"].items()
        for name, tensor in moments.items()
    }


def _restore(learner: Learner, checkpoint: Checkpoint) -> None:
    learner.model.load_state_dict(checkpoint.weights, strict=False)
    state = learner.optimiser.state_dict()
    for key, tensor in checkpoint.moments.items():
        place, _, name = key.partition("/")
        state["state"].setdefault(int(place), {})[name] = tensor.clone()
    learner.optimiser.load_state_dict(state)
