"""Classifiers from the examples in a request. Each is fitted by a Ray task."""

import asyncio
import hashlib
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import pyarrow as pa
from cachetools import LRUCache
from fastapi import HTTPException

from masm_ray.classifier import Classifier
from masm_ray.classifier.examples import Example
from masm_ray.cluster.fitting import fitter
from masm_ray.cluster.placement import Gpu
from masm_ray.encoders.hub import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, default_encoder
from masm_ray.errors import MasmError
from masm_ray.llm import LLM
from masm_ray.model import Model
from masm_ray.records import Origin
from serve_app.errors import RETRY_SOON, logger
from serve_app.limits import MAX_EXAMPLE_CHARACTERS, MAX_WAITING_FITS
from serve_app.metrics import Meter
from serve_app.schemas import Described, FitInput

_CACHED_BYTES = 512 << 20
# A task on a GPU needs a new process. Below this, a ready one on CPUs is done before that starts.
_CHARACTERS_FOR_A_GPU = 500_000
_CLASSES = pa.schema(dict.fromkeys(Described.model_fields, pa.string()))


class Fitting:
    """Fits one at a time, on the served classifier's model.

    Fits that wait for a language model have a queue of their own, and so hold up no request.
    """

    def __init__(self, model: Model, meter: Meter) -> None:
        self._model, self._meter = model, meter
        self._thread, self._llm_thread = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._fitted = LRUCache[bytes, Classifier](_CACHED_BYTES, _size_of)
        self._waiting: dict[bytes, asyncio.Future[Classifier]] = {}

    async def classifier_for(
        self, given: FitInput, earlier: Classifier | None = None, llm: LLM | None = None
    ) -> Classifier:
        """Requests with the same examples share one fit, which outlives any that is cancelled."""
        content = given.model_dump_json(include={"examples", "labels", "corpus", "multi_label"})
        key = hashlib.sha256(f"{earlier} {llm} {content}".encode()).digest()
        if (classifier := self._fitted.get(key)) is not None:
            return classifier
        if key not in self._waiting:
            if len(self._waiting) >= MAX_WAITING_FITS:
                raise HTTPException(429, "Too many new sets of examples are waiting.", RETRY_SOON)
            thread = self._llm_thread if llm else self._thread
            fit = asyncio.wrap_future(thread.submit(self._fit, given, earlier, llm))
            fit.add_done_callback(lambda _: self._keep(key))
            self._waiting[key] = fit
        return await asyncio.shield(self._waiting[key])

    def _keep(self, key: bytes) -> None:
        fit = self._waiting.pop(key)
        if fit.exception() is None:
            self._meter.note("fits")
            self._fitted[key] = fit.result()

    def _fit(self, given: FitInput, earlier: Classifier | None, llm: LLM | None) -> Classifier:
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
        model = earlier.teacher.model if earlier else self._model
        names = [label for each in given.examples for label in each.labels]
        names += [name for each in classes for name in (each.parent, each.label) if name]
        wanted = default_encoder(texts, names, corpus)
        if model.encoder.name == ENGLISH_ENCODER != wanted:
            model = self._multilingual
        columns, config = (earlier.columns, earlier.config) if earlier else (None, None)
        classifier = fitter(None, gpu_for([*texts, *corpus]))(
            examples,
            corpus or None,
            _as_labels(classes),
            columns=columns,
            model=model,
            llm=llm,
            config=config,
            multi_label=given.multi_label,
            reuse=earlier,
            report=logger.info if llm else None,
        )
        _ = classifier.teacher  # built now, so that no batch waits for it
        return classifier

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
