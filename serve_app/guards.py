"""What is refused before a route sees it. Serve's proxy imports this, so it stays light."""

import hmac
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from serve_app.limits import MAX_BODY_BYTES

DOCS_FILES = "/docs-files"
_NEEDS_NO_KEY = {"/", "/page.js", "/page.css", "/healthz", "/docs", "/openapi.json"} | {
    f"{DOCS_FILES}/{name}" for name in ("swagger-ui-bundle.js", "swagger-ui.css", "favicon.png")
}


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ip_address(host or "").is_loopback
    return False


class Access:
    """With a key, a request must have it. Without one, it must be this machine's own."""

    def __init__(self, app: ASGIApp, key: bytes | None) -> None:
        self._app, self._key = app, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if self._key is None:
            if _is_local(scope, headers):
                return None
            detail = "Without an API key, only programs and pages of this machine are served."
            return JSONResponse({"detail": detail}, 403)
        given = headers.get("authorization", "").partition(" ")[2].encode("latin-1")
        if scope["path"] in _NEEDS_NO_KEY or hmac.compare_digest(given, self._key):
            return None
        detail = "Send the API key as 'Authorization: Bearer KEY'."
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})


def _is_local(scope: Scope, headers: Headers) -> bool:
    """Checking Host stops a page whose own name has been pointed at 127.0.0.1."""
    host = headers.get("host", "localhost")
    try:
        named_here = is_loopback(urlsplit(f"//{host}").hostname)
    except ValueError:
        return False
    own_origin = f"{scope['scheme']}://{host}"
    own_page = headers.get("origin", own_origin) == own_origin
    return named_here and own_page and is_loopback((scope.get("client") or [None])[0])


class BodyLimit:
    """Reads the body up to the limit, and only then passes the request on."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        declared = int(Headers(scope=scope).get("content-length", 0))
        pieces, size, more = [], 0, True
        while more and max(declared, size) <= MAX_BODY_BYTES:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            pieces.append(message.get("body", b""))
            size, more = size + len(pieces[-1]), message.get("more_body", False)
        if max(declared, size) > MAX_BODY_BYTES:
            detail = f"The body is over the limit of {MAX_BODY_BYTES >> 20} MB."
            return await JSONResponse({"detail": detail}, 413)(scope, receive, send)
        unread = [{"type": "http.request", "body": b"".join(pieces), "more_body": False}]
        pieces.clear()

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)


def proxy_middleware() -> list[Middleware]:
    """For RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH: the proxy would buffer a body of any size."""
    return [Middleware(BodyLimit)]
