"""Turning failures into answers. None of them quotes a record."""

import asyncio
import logging
import traceback
from collections.abc import Callable

from fastapi import HTTPException
from fastapi.exceptions import RequestValidationError

from masm_ray.errors import MasmError
from masm_ray.llm.question import LLMError
from serve_app.limits import NAME_PATTERN

RETRY_SOON = {"Retry-After": "1"}
logger = logging.getLogger("ray.serve")


class StoreDown(HTTPException):
    def __init__(self) -> None:
        super().__init__(503, "The store cannot be used at present; try again.", RETRY_SOON)


async def in_store[T](work: Callable[[], T]) -> T:
    """A failure's cause names paths and servers, so it goes to the operator, not the client."""
    try:
        return await asyncio.to_thread(work)
    except MasmError as error:
        logger.error(str(error))
        raise StoreDown from None


def llm_down(error: LLMError) -> HTTPException:
    logger.error(str(error))
    return HTTPException(502, "The language model failed; the server's log has the cause.")


def cluster_at_fault(error: MasmError) -> HTTPException:
    logger.error(str(error))
    return HTTPException(503, "A worker failed; the server's log has the cause.", RETRY_SOON)


def unexpected(error: Exception) -> HTTPException:
    """A library's message may quote its input, so only the type and the place are logged."""
    logger.error(f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}")
    return HTTPException(500, "This request failed; the server's log has the place.")


def invalid(error: RequestValidationError | MasmError) -> HTTPException:
    if isinstance(error, MasmError):
        return HTTPException(422, str(error))
    first = error.errors()[0]
    if first.get("ctx", {}).get("pattern") == NAME_PATTERN:
        return HTTPException(
            422,
            "A name must be up to 64 lower-case letters, digits, Chinese characters, - and _, and "
            "must not start with - or _.",
        )
    place = ".".join(map(str, first["loc"]))[:200].encode(errors="replace").decode()
    return HTTPException(422, f"{place}: {first['msg']}.")
