"""The route that groups unlabelled records, in a Ray task."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel, ConfigDict, Field

from masm_ray.classifier import Classifier
from masm_ray.cluster.callbacks import Callbacks
from masm_ray.cluster.lent_model import LentModel
from masm_ray.cluster.single_task import run_as_task
from masm_ray.discovery import Discovery, discover
from masm_ray.discovery.pipeline import with_suggested_labels
from masm_ray.encoders.hub import ENGLISH_ENCODER, default_encoder
from masm_ray.errors import MasmError
from masm_ray.llm import LLM
from masm_ray.model import Model
from masm_ray.notices import notices_sent_to
from serve_app.errors import RETRY_SOON, logger
from serve_app.fitting import gpu_for
from serve_app.limits import MAX_RECORDS, NAME_PATTERN
from serve_app.registry import DEFAULT
from serve_app.schemas import Record, Short
from serve_app.service import Service

MAX_GROUPS = 200
MAX_WAITING = 4  # each may take a minute, and holds its records meanwhile


class DiscoverRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    records: list[Record] = Field(min_length=1, max_length=MAX_RECORDS, fail_fast=True)
    classifier: str | None = Field(
        None, pattern=NAME_PATTERN, description="Group only what fits none of its classes."
    )
    groups: int | None = Field(None, ge=1, le=MAX_GROUPS, description="By default it is chosen.")
    seed: int = Field(0, ge=0, lt=2**32, description="Chooses the sample.")
    suggest_labels: bool = Field(
        False, description="Send each group's keywords to the server's language model for a name."
    )
    about: Short | None = Field(None, description="What the records are, for that model.")


class FoundGroup(BaseModel):
    group: int
    suggested_label: str | None
    size: int = Field(description="How many of the sampled records it has.")
    share: float
    keywords: list[str]
    typical: list[Record]


class Found(BaseModel):
    groups: list[FoundGroup]
    sampled: int = Field(description="How many distinct records were looked at.")
    group_numbers: list[int | None] = Field(
        description="Each record's group. Null if it was not sampled, or fits a class."
    )

    @classmethod
    def of(cls, found: Discovery, records: list[Record]) -> Found:
        """`discover` was given only the texts, so its ids are their places."""
        groups = [
            FoundGroup(
                group=group.number,
                suggested_label=group.suggested_label,
                size=group.size,
                share=group.share,
                keywords=group.keywords,
                typical=[records[int(each.id) - 1] for each in group.typical if each.id],
            )
            for group in found.groups
        ]
        number_of = dict(zip(found.texts, found.group_numbers, strict=True))
        numbers = [number_of.get(record.text or "") for record in records]
        return cls(groups=groups, sampled=len(found.texts), group_numbers=numbers)


def add_discovery(api: FastAPI, service: Service) -> None:
    # Its own thread, so that it holds up no fit, and one sample's memory is enough.
    thread, waiting = ThreadPoolExecutor(1), set[asyncio.Future[Found]]()

    @api.post("/v1/discover")
    async def discover_groups(request: DiscoverRequest) -> Found:
        """Group unlabelled records. Nothing is stored."""
        llm = _llm_for(request, service.settings.llm)
        classifier = await service.registry.get(request.classifier or DEFAULT)
        if len(waiting) >= MAX_WAITING:
            raise HTTPException(429, "Too many sets of records are waiting.", RETRY_SOON)
        work = asyncio.wrap_future(thread.submit(_discover, request, classifier, llm))
        waiting.add(work)
        work.add_done_callback(waiting.discard)
        return await work


def _llm_for(request: DiscoverRequest, llm: LLM | None) -> LLM | None:
    """Keywords are words from records, and only the operator can let those leave."""
    if not request.suggest_labels:
        return None
    if llm is None or not llm.labels:
        raise MasmError(
            "suggest_labels needs a server whose language model may be sent records: one started "
            "with --llm and --llm-labels."
        )
    return replace(llm, about=request.about or llm.about)


def _discover(request: DiscoverRequest, classifier: Classifier, llm: LLM | None) -> Found:
    """Without a classifier's name, the default one only lends its model, if that can read them."""
    texts, model = [record.text or "" for record in request.records], classifier.teacher.model
    lends = not (
        request.classifier or model.encoder.name == ENGLISH_ENCODER != default_encoder(texts)
    )
    novel_to = classifier if request.classifier else None
    work = partial(_groups, texts, novel_to, request.groups, request.seed)

    def prepare(callbacks: Callbacks) -> Callable[[], Discovery]:
        return partial(work, LentModel.of(model, callbacks).open if lends else None)

    with notices_sent_to(logger.info):
        found = run_as_task(prepare, "grouping", gpu_for(texts), logger.debug)
        # The replica has the language model's key and its kept replies.
        found = with_suggested_labels(found, llm, logger.info) if llm else found
    return Found.of(found, request.records)


def _groups(
    texts: list[str],
    classifier: Classifier | None,
    groups: int | None,
    seed: int,
    open_model: Callable[[], Model] | None,
) -> Discovery:
    return discover(
        texts, classifier, groups, model=open_model() if open_model else None, seed=seed
    )
