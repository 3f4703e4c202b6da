"""The body of every refusal, in the request's language. Serve's proxy imports this."""

import re
from collections.abc import Mapping

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import Scope

from masm_ray.translation import translated

_LANGUAGE = re.compile(r"\s*(en|zh)\b[^;]*(?:;\s*q=([01](?:\.\d*)?))?", re.IGNORECASE)


class CodedError(HTTPException):
    """A refusal that a client can act on, for instance by asking its user a question."""

    def __init__(
        self,
        status: int,
        detail: str,
        code: str,
        headers: Mapping[str, str] | None = None,
        **facts: object,
    ) -> None:
        super().__init__(status, detail, headers)
        self.facts = {"code": code, **facts}


def language_of(scope: Scope) -> str:
    """Whichever of "en" and "zh" the request's Accept-Language prefers."""
    ranges = Headers(scope=scope).get("accept-language", "").split(",")
    known = [(m[1].lower(), float(m[2] or 1)) for m in map(_LANGUAGE.match, ranges) if m]
    return max([("en", 0.0), *known], key=lambda each: each[1])[0]


def problem(scope: Scope, refusal: HTTPException) -> JSONResponse:
    facts = refusal.facts if isinstance(refusal, CodedError) else {}
    detail = translated(refusal.detail, language_of(scope))
    return JSONResponse({"detail": detail, **facts}, refusal.status_code, refusal.headers)
