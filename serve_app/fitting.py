"""Classifiers from the examples in a request. Each is fitted by a Ray task."""

import asyncio
import hashlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import pyarrow as pa
from cachetools import LRUCache
from fastapi import HTTPException

from masm_ray.classifier import Classifier
from masm_ray.classifier.examples import Example, ExampleSet
from masm_ray.cluster.fitting import fitter
from masm_ray.cluster.placement import Gpu
from masm_ray.encoders.hub import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, default_encoder
from masm_ray.errors import MasmError
from masm_ray.evaluation.refit import Feedback, Fitter
from masm_ray.llm import LLM
from masm_ray.model import Model
from masm_ray.records import Origin
from serve_app.errors import RETRY_SOON, logger
from serve_app.limits import MAX_EXAMPLE_CHARACTERS, MAX_WAITING_FITS
from serve_app.metrics import Meter
from serve_app.schemas import Described, FitInput, NewClassifier

_CACHED_BYTES = 512 << 20
# A task on a GPU needs a new process. Below this, a ready one on CPUs is done before that starts.
_CHARACTERS_FOR_A_GPU = 500_000
_CLASSES = pa.schema(dict.fromkeys(Described.model_fields, pa.string()))


class Material(NamedTuple):
    """What a refit learns from. A language model labels records only of a corpus that `is_new`."""

    examples: ExampleSet
    feedback: Feedback
    corpus: list[str]
    is_new: bool


class Fitting:
    """Fits one at a time, on the served classifier's model.

    Fits that wait for a language model have a queue of their own, and so hold up no request.
    """

    def __init__(self, model: Model, llm: LLM | None, meter: Meter) -> None:
        self._model, self._llm, self._meter = model, llm, meter
        self._thread, self._llm_thread = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._fitted = LRUCache[bytes, Classifier](_CACHED_BYTES, _size_of)
        self._shared: dict[bytes, asyncio.Future[Classifier]] = {}
        self._waiting = set[asyncio.Future[Any]]()

    async def classifier_for(self, given: FitInput, llm: LLM | None = None) -> Classifier:
        """Requests with the same examples share one fit, which outlives any that is cancelled."""
        content = given.model_dump_json(include={"examples", "labels", "corpus", "multi_label"})
        key = hashlib.sha256(f"{llm} {content}".encode()).digest()
        if (classifier := self._fitted.get(key)) is not None:
            return classifier
        if key not in self._shared:
            self._shared[key] = self._queued(partial(self._fit, given, llm), llm)
            self._shared[key].add_done_callback(lambda _: self._keep(key))
        return await asyncio.shield(self._shared[key])

    async def named_classifier_for(self, given: NewClassifier) -> Classifier:
        origins = (Origin.of(each.labelled_by) for each in given.examples)
        llm = self._llm_for(origins, bool(given.corpus))
        return await self.classifier_for(
            given, llm and replace(llm, about=given.about or llm.about)
        )

    async def again[T](
        self, live: Classifier, material: Material, work: Callable[[Fitter], T]
    ) -> T:
        """Do the work of a refit, with a fitter that has `live`'s model and settings."""
        given, feedback, corpus, is_new = material
        llm = self._llm_for((row.origin for row in given.rows), is_new)

        def refit() -> T:
            texts = [*given.texts, *(each.text for each in feedback.decisions)]
            model = self._able_to_read(live.teacher.model, texts, live.class_names, corpus)
            settings = {"model": model, "columns": live.columns, "config": live.config}
            settings |= {"llm": llm, "report": logger.info if llm else None}
            return work(Fitter(corpus or None, settings, fitter(None, gpu_for([*texts, *corpus]))))

        return await self._queued(refit, llm)

    def _queued[T](self, fit: Callable[[], T], llm: LLM | None) -> asyncio.Future[T]:
        if len(self._waiting) >= MAX_WAITING_FITS:
            raise HTTPException(429, "Too many new sets of examples are waiting.", RETRY_SOON)
        future = asyncio.wrap_future((self._llm_thread if llm else self._thread).submit(fit))
        self._waiting.add(future)
        future.add_done_callback(self._count)
        return future

    def _count(self, fit: asyncio.Future[Any]) -> None:
        self._waiting.discard(fit)
        if not (fit.cancelled() or fit.exception()):
            self._meter.note("fits")

    def _keep(self, key: bytes) -> None:
        if (fit := self._shared.pop(key)).exception() is None:
            self._fitted[key] = fit.result()

    def _llm_for(self, origins: Iterable[Origin], may_label: bool) -> LLM | None:
        """A refit keeps the records that the model has labelled, and they count as sent."""
        if self._llm is None:
            return None
        left = self._llm.labels - sum(origin is Origin.MODEL for origin in origins)
        return replace(self._llm, labels=max(left, 0) if may_label else 0)

    def _fit(self, given: FitInput, llm: LLM | None) -> Classifier:
        corpus = getattr(given, "corpus", [])
        examples = [
            Example(each.text or "", each.labels, Origin.of(each.labelled_by), each.weight)
            for each in given.examples
        ]
        classes = [
            each if isinstance(each, Described) else Described(label=each) for each in given.labels
        ]
        texts = [each.text for each in examples if each.text]
        texts += [each.description for each in classes if each.description]
        if sum(map(len, texts)) > MAX_EXAMPLE_CHARACTERS:
            raise MasmError(
                f"The examples are over the limit of {MAX_EXAMPLE_CHARACTERS:,} characters: "
                "use masm fit."
            )
        names = [label for each in given.examples for label in each.labels]
        names += [name for each in classes for name in (each.parent, each.label) if name]
        classifier = fitter(None, gpu_for([*texts, *corpus]))(
            examples,
            corpus or None,
            _as_labels(classes),
            model=self._able_to_read(self._model, texts, names, corpus),
            llm=llm,
            multi_label=given.multi_label,
            report=logger.info if llm else None,
        )
        _ = classifier.teacher  # built now, so that no batch waits for it
        return classifier

    def _able_to_read(self, model: Model, *samples: list[str]) -> Model:
        is_unable = model.encoder.name == ENGLISH_ENCODER != default_encoder(*samples)
        return self._multilingual if is_unable else model

    @cached_property
    def _multilingual(self) -> Model:
        return Model.shared(Model.pretrained(MULTILINGUAL_ENCODER).to_bundle())


def gpu_for(texts: list[str]) -> Gpu:
    """No request waits for a node to start."""
    return Gpu.IF_FREE if sum(map(len, texts)) >= _CHARACTERS_FOR_A_GPU else Gpu.NONE


def _as_labels(classes: list[Described]) -> pa.Table | dict[str, str | None]:
    """Only a table can give parents, but in one a parent with no examples is not a class."""
    if any(each.parent for each in classes):
        return pa.Table.from_pylist([each.model_dump() for each in classes], _CLASSES)
    return {each.label: each.description for each in classes}


def _size_of(classifier: Classifier) -> int:
    """Its own arrays are held twice, as files and in use. The model is shared."""
    return min(2 * classifier.own_bytes + 100_000, _CACHED_BYTES)
