"""The HTTP interface."""

import time
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import FastAPI, Header, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException as Refusal

from masm_ray.cluster.single_task import LostTaskError
from masm_ray.encoders.device import BrokenGpuError
from masm_ray.errors import MasmError
from masm_ray.llm.question import LLMError
from masm_ray.translation import translated
from serve_app import schemas
from serve_app.classifier_routes import add_classifiers
from serve_app.clerks import Language
from serve_app.discovery import add_discovery
from serve_app.errors import cluster_at_fault, invalid, llm_down, unexpected
from serve_app.file_routes import add_files
from serve_app.guards import DOCS_FILES, Access, BodyLimit, Keys
from serve_app.limits import MAX_NAME_CHARACTERS
from serve_app.page_files import add_page_files
from serve_app.problems import problem
from serve_app.results_routes import add_results
from serve_app.review_routes import add_review
from serve_app.service import Service

IdempotencyKey = Annotated[
    str | None,
    Header(max_length=MAX_NAME_CHARACTERS, description="Send the same one with a retry."),
]
_REFUSALS: dict[int | str, dict[str, Any]] = {
    code: {"model": schemas.Problem, "description": meaning}
    for code, meaning in {
        400: "The body cannot be parsed",
        401: "The API key is missing or wrong",
        403: "Without a key, only this machine is served",
        404: "There is no such classifier, results or record",
        409: "It needs confirming, someone else got there first, or this cannot be changed",
        412: "The name is taken",
        413: "The body is too large",
        422: "The request is invalid, or past a limit",
        429: "The queue is full; see Retry-After",
        502: "The language model failed; what it has answered is kept",
        503: "The store is down, so the answer is not kept; or a fit's worker failed",
    }.items()
}


class _GuardedRoute(APIRoute):
    """Serve would send an exception's message to its log, and FastAPI would echo bad input."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                return await handle(request)
            except LLMError as error:
                raise llm_down(error) from None
            except (BrokenGpuError, LostTaskError) as error:
                raise cluster_at_fault(error) from None
            except (RequestValidationError, MasmError) as error:
                raise invalid(error) from None
            except Refusal:
                raise
            except Exception as error:
                raise unexpected(error) from None

        return guarded


def build_api(service: Service, keys: Keys) -> FastAPI:
    # The key is typed on this origin's pages, so they run no script from elsewhere.
    api = FastAPIOffline(
        title="masm-ray", version="1", redoc_url=None, static_url=DOCS_FILES, responses=_REFUSALS
    )
    api.router.route_class = _GuardedRoute
    api.add_middleware(BodyLimit)
    api.add_middleware(Access, keys=keys)

    @api.exception_handler(Refusal)
    async def refuse(request: Request, refusal: Refusal) -> Response:
        return problem(request.scope, refusal)

    @api.get("/v1/me")
    async def who_am_i(request: Request) -> schemas.Me:
        return schemas.Me(name=request.state.key_name, has_key=bool(keys))

    @api.post("/v1/classify", response_model=schemas.Answer)
    async def classify(
        request: schemas.ClassifyRequest, language: Language, idempotency_key: IdempotencyKey = None
    ) -> Response:
        """Classify records. A 200 means that the answers are in the store."""
        start = time.perf_counter()
        answer = await service.classify(request, idempotency_key or None)
        service.meter.note("latency_seconds", time.perf_counter() - start)
        for result in answer["results"]:
            result["reason"] = result["reason"] and translated(result["reason"], language)
        return JSONResponse(answer)

    @api.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @api.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        return Response(await service.meter.render(), media_type=CONTENT_TYPE_LATEST)

    for add_routes in add_classifiers, add_files, add_results, add_review, add_discovery:
        add_routes(api, service)
    add_page_files(api)
    return api
