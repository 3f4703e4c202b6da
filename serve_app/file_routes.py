"""The routes whose body is a file."""

import asyncio
import base64
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Annotated, Literal

from fastapi import Depends, FastAPI, Query, Request

from masm_ray.records import Columns
from masm_ray.translation import translated
from serve_app import schemas
from serve_app.clerks import Language, MaybeClerk
from serve_app.desk import Desk
from serve_app.errors import in_store
from serve_app.folders import Folder
from serve_app.limits import NAME_PATTERN, excerpt
from serve_app.registry import DEFAULT
from serve_app.review_schemas import FilePreview, Uploaded
from serve_app.service import Service
from serve_app.summaries import summary_of
from serve_app.uploads import Upload, classify_upload, examples_in, keep_upload, preview_of

_BINARY = {"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string"}}}}}
_Classifier = Annotated[str, Query(pattern=NAME_PATTERN)]


async def _upload(
    request: Request,
    filename: Annotated[str, Query(max_length=255)],
    text_column: Annotated[
        list[schemas.Short] | None, Query(description="Repeat it to join several columns.")
    ] = None,
    label_column: schemas.Short = "",
    id_column: schemas.Short = "",
) -> Upload:
    texts = tuple(dict.fromkeys(filter(None, text_column or ())))
    columns = Columns(id=id_column or None, text=texts, label=label_column or None)
    return Upload(filename, await request.body(), columns, [])


File = Annotated[Upload, Depends(_upload)]


def add_files(api: FastAPI, service: Service) -> None:
    # One file's memory is enough, but a preview must not wait for a colleague's upload.
    reader, previewer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    async def read[T](work: Callable[[], T], thread: ThreadPoolExecutor = reader) -> T:
        return await asyncio.wrap_future(thread.submit(work))

    @api.post("/v1/preview", openapi_extra=_BINARY)
    async def preview_file(
        upload: File, language: Language, classifier: _Classifier = DEFAULT
    ) -> FilePreview:
        """A file's columns and first rows. Nothing is stored."""
        upload = upload.read_as((await service.registry.get(classifier)).columns)
        found = await read(lambda: preview_of(upload), previewer)
        found = replace(found, rows=[list(map(excerpt, row)) for row in found.rows])
        return FilePreview(**vars(found), notices=_notices(upload, language))

    @api.post("/v1/results", status_code=201, openapi_extra=_BINARY)
    async def upload_records(
        upload: File, clerk: MaybeClerk, language: Language, classifier: _Classifier = DEFAULT
    ) -> Uploaded:
        """Classify a file, and keep it with its results until it is deleted."""
        live, effort = await service.registry.get(classifier), service.settings.effort
        lineage = await in_store(lambda: service.lineages.of(classifier, live.version))
        upload = upload.read_as(live.columns)
        desk = Desk(service.folders, Folder.of_upload(upload.name, classifier, lineage.id, clerk))
        done = await desk.run(reader, lambda: keep_upload(upload, live, effort, desk))
        by_nobody = done.statuses["rejected"]
        service.meter.note("records", by_nobody, "nobody")
        service.meter.note("records", done.by_teacher, "teacher")
        service.meter.note("records", done.read - done.by_teacher - by_nobody, "student")
        summary = await desk.quickly(lambda: summary_of(desk.folder, desk.queue, language))
        return Uploaded(**summary.model_dump(), notices=_notices(upload, language))

    @api.put("/v1/classifiers/{name}/examples", openapi_extra=_BINARY)
    async def create_classifier_from_file(
        name: schemas.Name,
        upload: File,
        clerk: MaybeClerk,
        language: Language,
        if_none_match: schemas.IfNoneMatch = None,
        multi_label: Annotated[bool | None, Query(description=schemas.MULTI_LABEL_HELP)] = None,
    ) -> schemas.MadeFromFile:
        given = await read(lambda: examples_in(upload, multi_label))
        details = await service.revisions.create(name, given, clerk, if_none_match == "*")
        return schemas.MadeFromFile(**details.model_dump(), notices=_notices(upload, language))

    @api.post("/v1/classifiers/{name}/files", openapi_extra=_BINARY)
    async def classify_file(
        name: schemas.Name, upload: File, language: Language, to: Literal["csv", "xlsx"] = "csv"
    ) -> schemas.ClassifiedFile:
        """Classify a file without keeping it. Its answers are stored as a request's are."""
        classifier, effort = await service.registry.get(name), service.settings.effort
        upload = upload.read_as(classifier.columns)
        done = await read(lambda: classify_upload(upload, classifier, effort, f".{to}"))
        origin = {"request_id": secrets.token_hex(16), "classifier": name}
        await service.store([row | origin for row in done.rows])
        return schemas.ClassifiedFile(
            file=base64.b64encode(done.file).decode(),
            records=len(done.rows),
            doubtful=done.doubtful,
            corpus=done.corpus,
            notices=_notices(upload, language),
        )


def _notices(upload: Upload, language: str) -> list[str]:
    return [translated(notice, language) for notice in upload.notices]
