"""The routes that make, describe and change named classifiers."""

from fastapi import FastAPI

from masm_ray.errors import MasmError
from serve_app import refitting
from serve_app.classifier_schemas import (
    ClassChange,
    Examples,
    ListedExample,
    Overview,
    Refitted,
    Restore,
)
from serve_app.clerks import Language, MaybeClerk
from serve_app.errors import in_store
from serve_app.limits import excerpt
from serve_app.lineage import owner
from serve_app.overview import overview_of, verdict_of
from serve_app.schemas import (
    Correction,
    Details,
    IfNoneMatch,
    Limit,
    Listed,
    Listing,
    Name,
    NewClassifier,
    Offset,
    Refit,
    Short,
)
from serve_app.service import Service


def add_classifiers(api: FastAPI, service: Service) -> None:
    @api.get("/v1/classifiers")
    async def list_classifiers() -> Listing:
        versions = await service.registry.versions()
        return Listing(classifiers=[Listed(name=name, version=v) for name, v in versions.items()])

    @api.get("/v1/classifiers/{name}")
    async def describe_classifier(name: Name) -> Details:
        return Details.of(name, await service.registry.get(name))

    @api.put("/v1/classifiers/{name}")
    async def create_or_replace_classifier(
        name: Name, given: NewClassifier, clerk: MaybeClerk, if_none_match: IfNoneMatch = None
    ) -> Details:
        """Once this returns, every replica answers with the new version."""
        return await service.revisions.create(name, given, clerk, if_none_match == "*")

    @api.delete("/v1/classifiers/{name}", status_code=204)
    async def delete_classifier(name: Name) -> None:
        """Its corrections and its corpus go with it. Its uploads stay."""
        await service.revisions.delete(name)

    @api.get("/v1/classifiers/{name}/overview")
    async def overview(name: Name, language: Language) -> Overview:
        head, live = await service.revisions.head(name), await service.registry.get(name)
        return await in_store(lambda: overview_of(service, name, live, head, language))

    @api.get("/v1/classifiers/{name}/examples")
    async def list_examples(
        name: Name, label: Short = "", offset: Offset = 0, limit: Limit = 50
    ) -> Examples:
        rows = (await service.registry.get(name)).examples.rows
        rows = [row for row in rows if not label or label in map(str, row.labels)]
        page = [
            ListedExample(text=excerpt(text), labels=list(map(str, labels)), labelled_by=origin)
            for text, labels, origin, _ in rows[offset : offset + limit]
        ]
        return Examples(total=len(rows), examples=page)

    @api.get("/v1/classifiers/{name}/corrections")
    async def list_corrections(name: Name) -> list[Correction]:
        await service.registry.get(name)
        return await in_store(lambda: service.corrections.of(owner(name)))

    @api.post("/v1/classifiers/{name}/corrections", status_code=204)
    async def correct(name: Name, correction: Correction) -> None:
        """Store a text with its right labels, as an example for the next refit."""
        classifier = await service.registry.get(name)
        if len(correction.labels) > 1 and not classifier.multi_label:
            raise MasmError(f"{name} is a single-label classifier, so give one label.")
        await in_store(lambda: service.corrections.add(owner(name), correction))

    @api.post("/v1/classifiers/{name}/refit")
    async def refit(name: Name, body: Refit, clerk: MaybeClerk, language: Language) -> Refitted:
        """Fit again with the corrections and decisions. A worse classifier is held back."""
        details, judged, feedback, held = await refitting.learn_decisions(
            service, name, body.corpus, clerk
        )
        verdict = verdict_of(judged, feedback, language)
        return Refitted(**dict(details), **dict(verdict), held_back=held)

    @api.post("/v1/classifiers/{name}/accept")
    async def accept_held_back(name: Name, clerk: MaybeClerk) -> Details:
        return await service.revisions.accept(name, clerk)

    @api.delete("/v1/classifiers/{name}/held-back", status_code=204)
    async def discard_held_back(name: Name) -> None:
        await service.revisions.discard(name)

    @api.post("/v1/classifiers/{name}/restore")
    async def restore(name: Name, body: Restore, clerk: MaybeClerk) -> Details:
        """Go back to the version before the live one, and to its class names."""
        return await service.revisions.restore(name, body.version, clerk)

    @api.post("/v1/classifiers/{name}/classes")
    async def change_classes(name: Name, change: ClassChange, clerk: MaybeClerk) -> Details:
        """Rename, merge or retire a class, here and in the results that feed this classifier."""
        return await refitting.change_classes(service, name, change, clerk)
