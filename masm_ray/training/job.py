"""From a labelled corpus to a saved model."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from masm_ray.cluster import cluster_address, connect, live_nodes
from masm_ray.cluster.ray_internals import autoscaler_limits, usable_cores
from masm_ray.episodes.shape import Shape
from masm_ray.model import Model
from masm_ray.storage import Location, Pattern
from masm_ray.storage.bundle import check_bundle_destination, claim_bundle_folder
from masm_ray.training.checkpoint import Checkpoint, Point, best_of
from masm_ray.training.folder import checkpoint_file, resume_or_start
from masm_ray.training.hardware import Crew, plan_crew
from masm_ray.training.keeper import Progress
from masm_ray.training.preparation import Preparation


@dataclass(frozen=True)
class Outcome:
    """The validation curve. Its first point is the untrained model, and its best was saved."""

    curve: list[Point]
    shape: Shape
    validation_classes: list[str]

    @property
    def best(self) -> Point:
        return best_of(self.curve)


class TrainingJob(Preparation):
    """Making the job reads and checks the data; `run` trains. It takes a `Preparation`'s options.

    TrainingJob("history.csv", "model", method="masm", settings={"heads": 8}).run()
    """

    def __init__(self, data: Pattern, out: Pattern, **options: Any) -> None:
        self.out = Location.of(out)
        check_bundle_destination(self.out, "model")
        super().__init__(data, **options)

    def run(
        self,
        *,
        workers: int | None = None,
        gpu: bool | None = None,
        address: str | None = None,
        restart: bool = False,
        watch: Callable[[Progress], None] = lambda progress: None,
    ) -> Outcome:
        """Go on from an unfinished run in `out`, if any. An earlier model stays until the end."""
        from masm_ray.training.ray_train import train_on_ray

        cpus = max(usable_cores(), workers or 0)
        crew = None
        if not cluster_address(address):
            crew = self._crew([{"CPU": cpus, "GPU": torch.cuda.device_count()}], {}, workers, gpu)
        with connect(address, logical_cpus=cpus):
            if crew is None:
                crew = self._crew(live_nodes(), autoscaler_limits(), workers, gpu)
            model, syllabus, preprocessor = self.prepare()
            fingerprint, file = self._fingerprint(model), checkpoint_file(self.out)
            claim_bundle_folder(self.out, "model")
            if restart:
                file.delete()
            self._announce(model, crew, resume_or_start(self.out, fingerprint).curve)
            texts = self.course.train.texts
            train_on_ray(model, syllabus, preprocessor, texts, fingerprint, file, crew, watch)
        return self._finish(model, resume_or_start(self.out, fingerprint))

    def _crew(
        self,
        nodes: list[Mapping[str, float]],
        ceiling: Mapping[str, float],
        workers: int | None,
        gpu: bool | None,
    ) -> Crew:
        episodes = self.plan.recipe.episodes_per_step
        return plan_crew(nodes, ceiling, workers, gpu, episodes, self._report)

    def _fingerprint(self, model: Model) -> dict[str, Any]:
        frozen = hashlib.sha256(model.encoder.name.encode())
        for weight in model.encoder.parameters():
            if not weight.requires_grad:
                frozen.update(weight.numpy().tobytes())
        data = [self.course.train.digest(), self.course.validation.digest()]
        return {"data": data, "encoder": frozen.hexdigest()} | self.plan.binding_settings()

    def _announce(self, model: Model, crew: Crew, curve: list[Point]) -> None:
        course = self.course
        self._report(
            f"Training {model.method_name} ({model.encoder.name}) with {crew}, on "
            f"{len(course.train.classes):,} classes; {len(course.validation.classes):,} validate"
        )
        if curve:
            self._report(f"Resuming after step {curve[-1].step:,}")

    def _finish(self, model: Model, checkpoint: Checkpoint) -> Outcome:
        model.load_state_dict(checkpoint.best_weights, strict=False)
        model.save(self.out)
        checkpoint_file(self.out).delete()
        course = self.course
        return Outcome(checkpoint.curve, course.validation_shape, course.validation.classes)
