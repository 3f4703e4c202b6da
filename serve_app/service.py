"""One replica's parts, and the way of a request through them."""

import hashlib
import secrets
from collections import Counter
from typing import Any

from masm_ray.bulk.answering import NO_WORDS
from masm_ray.classifier import Classifier
from masm_ray.classifier.answers import Detail
from masm_ray.errors import MasmError
from masm_ray.records.reader import EMPTY_TEXT
from masm_ray.results.journal import Journal
from masm_ray.results.schema import UNKNOWN_PARENT
from masm_ray.storage import Location
from serve_app.answering import Answering, Job, Row
from serve_app.choices import Choices
from serve_app.corrections import Corrections
from serve_app.desk import Desk
from serve_app.errors import in_store
from serve_app.feeds import Feeds
from serve_app.fitting import Fitting
from serve_app.folders import Folders
from serve_app.lineage import Lineages
from serve_app.metrics import Meter
from serve_app.recorder import Recorder
from serve_app.registry import DEFAULT, Registry
from serve_app.revisions import Revisions
from serve_app.schemas import ClassifyRequest
from serve_app.settings import Settings


class Service:
    def __init__(self, settings: Settings, default: Classifier, meter: Meter) -> None:
        store = Location.of(settings.results)
        self.settings, self.meter = settings, meter
        self.registry = Registry(store / "_classifiers", default)
        self.fitting = Fitting(default.teacher.model, settings.llm, meter)
        self.corrections = Corrections(store / "_corrections")
        self.lineages = Lineages(store / "_lineages")
        self.folders = Folders(store / "_uploads", settings.review)
        self.feeds = Feeds(self.folders, self.registry, self.lineages)
        self.revisions = Revisions(
            self.registry, self.lineages, self.corrections, self.feeds, self.fitting
        )
        self._answering = Answering(meter)
        self._recorder = Recorder(Journal(store), meter)
        self.choices = Choices(self.feeds, self._answering)

    async def desk(self, results: str) -> Desk:
        return Desk(self.folders, await in_store(lambda: self.folders.get(results)))

    async def classify(self, request: ClassifyRequest, key: str | None) -> dict[str, Any]:
        name, classifier = await self._chosen(request)
        texts = [record.text or "" for record in request.records]
        effort = request.effort or self.settings.effort
        given = [record.parent for record in request.records]
        parents = given if classifier.parents and any(given) else None
        rows = await self._answering.answer(
            Job(classifier, effort, Detail(request.top_k, request.reasons), texts, parents)
        )
        unknown = classifier.unknown_parents(parents).tolist() if parents else [False] * len(rows)

        request_id = _request_id(request, key)
        origin = {"request_id": request_id, "idempotency_key": key, "classifier": name}
        results, stored = [], []
        for number, (record, text, row, has_unknown_parent) in enumerate(
            zip(request.records, texts, rows, unknown, strict=True), 1
        ):
            reason = UNKNOWN_PARENT if has_unknown_parent else None
            if row["status"] == "rejected":
                reason = NO_WORDS if text.strip() else EMPTY_TEXT
            result = {
                "id": f"{request_id}:{number}" if record.id is None else record.id,
                **row,
                "reason": reason,
                "classifier_version": classifier.version,
            }
            kept = {"id": str(result["id"]), "text": text}
            results.append(result)
            stored.append({**result, **origin, **kept, "source_row": number})
        await self.store(stored)
        return {
            "results": results,
            "request_id": request_id,
            "classifier": name,
            "classifier_version": classifier.version,
        }

    async def store(self, rows: list[Row]) -> None:
        if not self.settings.store_text:
            for row in rows:
                del row["text"]
        await self._recorder.store(rows)
        for answerer, count in Counter(row["answered_by"] or "nobody" for row in rows).items():
            self.meter.note("records", count, answerer)

    async def _chosen(self, request: ClassifyRequest) -> tuple[str | None, Classifier]:
        if not (request.examples or request.labels):
            if request.multi_label is not None:
                raise MasmError(
                    "multi_label needs examples or labels: a named classifier keeps the mode "
                    "that it was fitted in."
                )
            name = request.classifier or DEFAULT
            return name, await self.registry.get(name)
        if request.classifier:
            raise MasmError("Give a classifier's name or examples, not both.")
        return None, await self.fitting.classifier_for(request)


def _request_id(request: ClassifyRequest, key: str | None) -> str:
    """A retry gets the same id. A key used again for other records does not, and hides nothing."""
    if key is None:
        return secrets.token_hex(16)
    return hashlib.sha256(f"{key}\0{request.model_dump_json()}".encode()).hexdigest()[:32]
