"""The routes for results folders as a whole: their counts, download, audit and report."""

from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Annotated, Any, BinaryIO, Literal
from urllib.parse import quote

import pyarrow.compute as pc
from fastapi import FastAPI, Query, Response
from fastapi.responses import StreamingResponse

from masm_ray.errors import MasmError
from masm_ray.results.audits import audit_report, draw_sample
from masm_ray.results.sheets.export import export
from masm_ray.storage.drafts import scratch_folder
from serve_app import review_schemas as schemas
from serve_app.clerks import Clerk, Language
from serve_app.desk import Desk
from serve_app.errors import in_store
from serve_app.schemas import Name, Short, Status
from serve_app.service import Service
from serve_app.summaries import input_columns, summary_of

_CHUNK_BYTES = 1 << 20
_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"application/octet-stream": {}}}}


def add_results(api: FastAPI, service: Service) -> None:
    async def described(desk: Desk, language: str) -> schemas.Results:
        folder = await service.feeds.described(desk.folder)
        return await desk.slowly(lambda: summary_of(folder, desk.queue, language))

    @api.get("/v1/results")
    async def list_results() -> schemas.ResultsListing:
        """The nightly folders, and then the uploads from the newest on."""
        folders = [await service.feeds.described(each) for each in service.folders.nightly()]
        folders += await in_store(service.folders.uploads)
        return schemas.ResultsListing.model_validate({"results": folders}, from_attributes=True)

    @api.get("/v1/results/{name}")
    async def describe_results(name: Name, language: Language) -> schemas.Results:
        desk = await service.desk(name)
        await desk.quickly(desk.queue.prepare)
        return await described(desk, language)

    @api.delete("/v1/results/{name}", status_code=204)
    async def delete_upload(name: Name) -> None:
        """Its file, results and decisions all go."""
        desk = await service.desk(name)
        await in_store(lambda: service.folders.delete(desk.folder))

    @api.get("/v1/results/{name}/download", response_class=StreamingResponse, responses=_FILE)
    async def download(
        name: Name,
        to: Literal["csv", "xlsx"] = "csv",
        language: Literal["en", "zh"] = "en",
        status: Annotated[list[Status] | None, Query()] = None,
    ) -> Response:
        """The input with its results and decisions, as `masm export` writes it."""
        desk = await service.desk(name)
        wanted = pc.field("status").isin(status) if status else None
        file = await desk.slowly(lambda: _exported(desk, to, wanted, language))
        stem = PureWindowsPath(desk.folder.name).stem if desk.folder.kind == "upload" else name
        filename = quote(f"{stem}-{'分类结果' if language == 'zh' else 'classified'}.{to}", "")
        headers = {
            "Content-Disposition": f"attachment; filename*=utf-8''{filename}",
            "Cache-Control": "no-store",
        }
        return StreamingResponse(_chunks(file), 200, headers, "application/octet-stream")

    @api.get("/v1/results/{name}/columns")
    async def list_columns(name: Name) -> schemas.InputColumns:
        """The input's own columns, by which a report can count."""
        desk = await service.desk(name)
        return schemas.InputColumns(columns=await desk.slowly(lambda: input_columns(desk.results)))

    @api.post("/v1/results/{name}/audit")
    async def draw_audit(
        name: Name, body: schemas.NewAudit, _: Clerk, language: Language
    ) -> schemas.Results:
        """Draw a random sample to review. A larger one includes the last."""
        desk = await service.desk(name)
        await desk.slowly(lambda: draw_sample(desk.results, body.size))
        return await described(desk, language)

    @api.get("/v1/results/{name}/report")
    async def report(
        name: Name,
        language: Language,
        precision: Annotated[schemas.Precision, Query()] = 0.95,
        by: Short | None = None,
    ) -> dict[str, Any]:
        """What `masm report --json` prints."""
        desk = await service.desk(name)
        found = await desk.slowly(lambda: audit_report(desk.results, precision, by))
        return found.as_json(language)

    @api.put("/v1/results/{name}/threshold")
    async def follow_threshold(
        name: Name, body: schemas.NewThreshold, clerk: Clerk, language: Language
    ) -> schemas.Results:
        """Have the status `ok` follow the audit's threshold for this precision."""
        desk = await service.desk(name)
        found = await desk.slowly(lambda: audit_report(desk.results, body.precision))
        if (threshold := found.threshold_to_follow()) is None:
            raise MasmError("The audit supports no threshold to follow, so no status has changed.")
        await desk.quickly(lambda: desk.queue.log.follow(threshold, clerk))
        return await described(desk, language)

    @api.delete("/v1/results/{name}/threshold")
    async def follow_no_threshold(name: Name, clerk: Clerk, language: Language) -> schemas.Results:
        desk = await service.desk(name)
        await desk.quickly(lambda: desk.queue.log.follow(None, clerk))
        return await described(desk, language)


def _exported(desk: Desk, ending: str, wanted: pc.Expression | None, language: str) -> BinaryIO:
    """The file is deleted while open, so nothing is left if the client goes away."""
    with scratch_folder() as folder:
        path = folder / f"download.{ending}"
        export(desk.results, path, wanted, language=language, full_paths=False)
        return path.open("rb")


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
