"""From a labelled corpus to a saved model."""

import hashlib
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, suppress
from typing import Any

import torch

from masm_ray.cluster import cluster_address, connect
from masm_ray.cluster.capacity import Capacity, cluster_capacity
from masm_ray.cluster.device import use_assigned_gpu
from masm_ray.cluster.ray_internals import usable_cores
from masm_ray.encoders.device import only_the_cpu
from masm_ray.errors import MasmError
from masm_ray.methods import current_name
from masm_ray.model import Model
from masm_ray.storage import Location, Pattern
from masm_ray.storage.bundle import check_bundle_destination, claim_bundle_folder
from masm_ray.training.checkpoint import Point, checkpoint_file, resume_or_start, unfinished_run
from masm_ray.training.checkpoint_actor import Progress
from masm_ray.training.classifier_test import ClassifierTest
from masm_ray.training.gain import Baseline, Gain
from masm_ray.training.preparation import Preparation
from masm_ray.training.worker_plan import plan_workers


class TrainingJob(Preparation):
    """Making the job reads and checks the data; `run` trains. It takes a `Preparation`'s options.

    TrainingJob("history.csv", "model", method="masm", settings={"heads": 8}).run()
    """

    def __init__(self, data: Pattern, out: Pattern, **options: Any) -> None:
        self.out = Location.of(out)
        check_bundle_destination(self.out, "model")
        super().__init__(data, **options)
        self._options = options

    def run(
        self,
        *,
        workers: int | None = None,
        gpu: bool | None = None,
        address: str | None = None,
        restart: bool = False,
        watch: Callable[[Progress], None] = lambda progress: None,
    ) -> list[Point]:
        """Train, save the best model, and return the learning curve, which starts untrained.

        An unfinished run in `out` is resumed. An earlier model there stays until the end.
        """
        from masm_ray.training.ray_train import train_on_ray

        if not restart:
            self._keep_earlier_defaults()
        cpus, episodes = max(usable_cores(), workers or 0), self.plan.config.episodes_per_step
        own = None if cluster_address(address) else _this_machine(cpus)
        with ExitStack() as stack:
            if not own:
                stack.enter_context(connect(address))
            # Starting Ray and reading the model take long, so refuse what cannot work first.
            # What is free may change meanwhile, so the workers are sized after.
            plan_workers(own or cluster_capacity(), workers, gpu, episodes)
            stack.enter_context(connect(address, logical_cpus=cpus))  # unless it has joined
            use_assigned_gpu()
            model, spec, preprocessor = self.prepare()
            fingerprint, file = self._fingerprint(model), checkpoint_file(self.out)
            claim_bundle_folder(self.out, "model")
            if restart:
                file.delete()
            curve = resume_or_start(self.out, fingerprint).curve
            plan = plan_workers(own or cluster_capacity(), workers, gpu, episodes, self._report)
            train, val = self.split.train, self.split.val
            self._report(
                f"Training {model.method_name} ({model.encoder.name}) with {plan}, on "
                f"{len(train.classes):,} classes, and validating on {len(val.classes):,}"
            )
            if curve:
                self._report(f"Resuming after step {curve[-1].step:,}")
            inputs = (model, spec, preprocessor, train.texts, fingerprint)
            train_on_ray(*inputs, file, plan, watch=watch, report=self._report)
        checkpoint = resume_or_start(self.out, fingerprint)
        model.load_state_dict(checkpoint.best_weights, strict=False)
        model.save(self.out)
        file.delete()
        return checkpoint.curve

    def gain(self, *, gpu: bool = True) -> Gain:
        """What the model that `run` saved gains for a classifier of the validation classes.

        It runs in this process, on a GPU if there is one and `gpu` allows it. The test classes stay
        unseen: a figure that every run prints would soon choose the settings.
        """
        model, test = Model.load(self.out), ClassifierTest(self.split.val, self.plan.seed)
        self._report(f"Testing classifiers on {len(test.sample.texts):,} validation texts")
        with nullcontext() if gpu else only_the_cpu():
            baseline = Baseline.for_model(model, self.plan.encoder, test.sample, self._report)
            return Gain.measure(test, model, baseline)

    def _keep_earlier_defaults(self) -> None:
        """Plan again with the settings of a format-1 run, wherever the caller has given none."""
        checkpoint = unfinished_run(self.out)
        if checkpoint is None or checkpoint.format_version > 1:
            return
        saved = dict(checkpoint.fingerprint)
        method, *_ = map(saved.pop, ("method", "data", "encoder", "seed"))
        if method == current_name(self.plan.method, checkpoint.weights):
            settings = saved | dict(self._options.get("settings") or {})
            # With another encoder it is another run, which the fingerprint refuses.
            with suppress(MasmError):
                options = {"method": method, "settings": settings}
                super().__init__(self._data, **self._options | options)

    def _fingerprint(self, model: Model) -> dict[str, Any]:
        frozen = hashlib.sha256(model.encoder.name.encode())
        for weight in model.encoder.parameters():
            if not weight.requires_grad:
                frozen.update(weight.numpy().tobytes())
        data = [self.split.train.digest(), self.split.val.digest()]
        return {"data": data, "encoder": frozen.hexdigest()} | self.plan.fingerprint()


def _this_machine(cpus: int) -> Capacity:
    """What an embedded Ray will have, less any card that torch does not see."""
    node = {"CPU": cpus, "GPU": torch.cuda.device_count()}
    return Capacity(free=[node], total=[node], addable=[])
