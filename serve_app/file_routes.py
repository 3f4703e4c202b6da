"""The clerk's page, and the routes that it needs besides the API's own."""

import asyncio
import base64
import secrets
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Literal

from fastapi import Depends, FastAPI, Query, Request

from masm_ray.errors import MasmError
from masm_ray.records import Columns
from serve_app import schemas
from serve_app.corrections import corrected
from serve_app.errors import in_store
from serve_app.registry import DEFAULT
from serve_app.service import Service
from serve_app.uploads import Upload, classify_upload, examples_in

# Refitting the default classifier, which cannot change, makes or replaces this one.
CORRECTED_DEFAULT = "default-corrected"
_BINARY = {"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string"}}}}}
_Word = Annotated[str | None, Query(max_length=255)]


async def _upload(
    request: Request,
    filename: Annotated[str, Query(max_length=255)],
    text_column: _Word = None,
    label_column: _Word = None,
) -> Upload:
    columns = Columns(text=(text_column,) if text_column else (), label=label_column or None)
    return Upload(filename, await request.body(), columns, [])


Uploaded = Annotated[Upload, Depends(_upload)]


def add_page(api: FastAPI, service: Service) -> None:
    reader = ThreadPoolExecutor(1)  # PDFium is not thread-safe, and one file's memory is enough

    @api.put("/v1/classifiers/{name}/examples", openapi_extra=_BINARY)
    async def create_classifier_from_file(
        name: schemas.Name,
        upload: Uploaded,
        multi_label: Annotated[bool | None, Query(description=schemas.MULTI_LABEL_HELP)] = None,
    ) -> schemas.MadeFromFile:
        given = await asyncio.wrap_future(reader.submit(examples_in, upload, multi_label))
        details = await service.create(name, given)
        return schemas.MadeFromFile(**details.model_dump(), notices=upload.notices)

    @api.post("/v1/classifiers/{name}/files", openapi_extra=_BINARY)
    async def classify_file(
        name: schemas.Name, upload: Uploaded, to: Literal["csv", "xlsx"] = "csv"
    ) -> schemas.ClassifiedFile:
        classifier, settings = await service.registry.get(name), service.settings
        upload = upload._replace(columns=upload.columns.or_else(classifier.columns))
        work = reader.submit(classify_upload, upload, classifier, settings.effort, f".{to}")
        done = await asyncio.wrap_future(work)
        origin = {"request_id": secrets.token_hex(16), "classifier": name}
        await service.store([row | origin for row in done.rows])
        return schemas.ClassifiedFile(
            file=base64.b64encode(done.file).decode(),
            records=len(done.rows),
            doubtful=done.doubtful,
            corpus=done.corpus,
            notices=upload.notices,
        )

    @api.get("/v1/classifiers/{name}/corrections")
    async def list_corrections(name: schemas.Name) -> list[schemas.Correction]:
        await service.registry.get(name)
        return await in_store(lambda: service.corrections.of(_owner(name)))

    @api.post("/v1/classifiers/{name}/corrections", status_code=204)
    async def correct(name: schemas.Name, correction: schemas.Correction) -> None:
        """Store a text with its right labels, for the next refit."""
        classifier = await service.registry.get(name)
        if len(correction.labels) > 1 and not classifier.multi_label:
            raise MasmError(f"{name} is a single-label classifier, so give one label.")
        await in_store(lambda: service.corrections.add(_owner(name), correction))

    @api.post("/v1/classifiers/{name}/refit")
    async def refit(name: schemas.Name, body: schemas.Refit) -> schemas.Details:
        """Fit again on the classifier's examples and its corrections."""
        earlier = await service.registry.get(name)
        given = corrected(earlier.examples, await list_corrections(name), body.corpus)
        return await service.create(_owner(name), given, earlier)


def _owner(name: str) -> str:
    return CORRECTED_DEFAULT if name == DEFAULT else name
