"""Fitting as a Ray task.

The caller reads every file and talks to any language model, and the task only computes. So the
task may run on a host that has none of the caller's folders, keys or downloads.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, get_protocol_members

import pyarrow as pa

from masm_ray.classifier import Classifier
from masm_ray.classifier.consultant import Consultant, LanguageModel
from masm_ray.classifier.fit_inputs import FitInputs
from masm_ray.classifier.inputs import Examples, Labels
from masm_ray.classifier.sample import Corpus
from masm_ray.classifier.stored import StoredClassifier
from masm_ray.cluster.connection import cluster_address, connect
from masm_ray.cluster.placement import Gpu
from masm_ray.config import FitConfig
from masm_ray.encoders.hub import EncoderFiles, fetch_encoder
from masm_ray.records import Columns
from masm_ray.storage import Pattern
from masm_ray.storage.bundle import Bundle, bundle_version

if TYPE_CHECKING:
    from masm_ray.cluster.callbacks import Callbacks
    from masm_ray.model import Model

type _Report = Callable[[str], None]


def fitter(address: str | None, gpu: Gpu) -> Callable[..., Classifier]:
    """`Classifier.fit`, as a Ray task if there is a cluster. Without one, no Ray is started."""
    return partial(_fit_as_task, address, gpu) if cluster_address(address) else Classifier.fit


def _fit_as_task(
    address: str | None,
    gpu: Gpu,
    examples: Examples | None = None,
    corpus: Corpus | None = None,
    labels: Labels | None = None,
    *,
    multi_label: bool | None = None,
    columns: Columns | None = None,
    encoder: str | None = None,
    model: Model | Pattern | None = None,
    llm: LanguageModel | None = None,
    config: FitConfig | None = None,
    seed: int = 0,
    reuse: Classifier | None = None,
    report: _Report | None = None,
) -> Classifier:
    from masm_ray.cluster.single_task import run_as_task

    report = report or (lambda line: None)
    with connect(address), ExitStack() as stack:
        # Whatever can be wrong with the input is found before a node is started for it.
        inputs = FitInputs.read(examples, corpus, labels, multi_label, columns, llm, config, seed)
        source = _ModelSource(model, encoder)
        consultant = stack.enter_context(llm.consult(report)) if llm else None

        def prepare(callbacks: Callbacks) -> Callable[[], tuple[dict[str, bytes], str]]:
            return partial(
                _fit,
                replace(inputs, more_records=callbacks.stub(inputs.more_records)),
                source.chooser(callbacks, report),
                _CallersLLM.of(llm, consultant, callbacks) if llm else None,
                reuse,
                callbacks.stub(report),
                source.lent is not None,
            )

        files, version = run_as_task(prepare, "fitting", gpu, report)
    stored = StoredClassifier({name: pa.py_buffer(file) for name, file in files.items()})
    stored = stored.with_model(source.lent.to_bundle()) if source.lent else stored
    return Classifier(stored.files, version)


def _fit(
    inputs: FitInputs,
    choose_model: Callable[..., Model],
    llm: LanguageModel | None,
    reuse: Classifier | None,
    report: _Report,
    caller_has_model: bool,
) -> tuple[dict[str, bytes], str]:
    """The files as bytes: buffers would pin Ray's object store for the classifier's lifetime."""
    files = inputs.fit(choose_model, llm, reuse, report)[0].files
    sent = (name for name in files if "/" not in name or not caller_has_model)
    return {name: files[name].to_pybytes() for name in sent}, bundle_version(files)


class _ModelSource:
    """The caller's end of `Model.chosen`. An open model is lent, and any other sent as files."""

    def __init__(self, model: Model | Pattern | None, encoder: str | None) -> None:
        self.lent: Model | None = None
        self._files: Bundle | None = None
        self._encoder = encoder
        if model is not None:
            from masm_ray.model import Model  # only then does the caller need torch

            Model.check_choice(model, encoder)
            if isinstance(model, Model):
                self.lent = model
            else:
                self._files = Model.files_in(model)
        elif encoder is not None:
            fetch_encoder(encoder)

    def chooser(self, callbacks: Callbacks, report: _Report) -> Callable[..., Model]:
        """What the task chooses its model with."""
        open_lent = None
        if self.lent:
            from masm_ray.cluster.lent_model import LentModel

            open_lent = LentModel.of(self.lent, callbacks).open
        stubs = callbacks.stub(EncoderFiles.of), callbacks.stub(report)
        return partial(_choose_model, open_lent, self._files, self._encoder, *stubs)


def _choose_model(
    open_lent: Callable[[], Model] | None,
    files: Bundle | None,
    encoder: str | None,
    fetch: Callable[[str], EncoderFiles],
    report: _Report,
    *samples: list[str],
) -> Model:
    from masm_ray.encoders.loading import encoder_from
    from masm_ray.model import Model

    model = open_lent() if open_lent else Model.from_bundle(files) if files else None
    return Model.chosen(
        model, encoder, report, *samples, open_encoder=lambda name: encoder_from(fetch(name))
    )


@dataclass(frozen=True)
class _CallersLLM:
    """The caller has the key and the kept replies, and `localhost` means its host."""

    labels: int
    consultant: Any

    @classmethod
    def of(cls, llm: LanguageModel, consultant: Any, callbacks: Callbacks) -> _CallersLLM:
        names = get_protocol_members(Consultant)
        stubs = {name: callbacks.stub(getattr(consultant, name)) for name in names}
        return cls(llm.labels, SimpleNamespace(**stubs))

    @contextmanager
    def consult(self, report: _Report) -> Iterator[Consultant]:
        yield self.consultant
