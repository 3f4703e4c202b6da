"""What is refused before a route sees it. Serve's proxy imports this, so it stays light."""

import hmac
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from serve_app.limits import MAX_BODY_BYTES
from serve_app.problems import CodedError, problem

DOCS_FILES, PAGE_FILES = "/docs-files", "/page"
_NEEDS_NO_KEY = {"/", "/healthz", "/docs", "/openapi.json"} | {
    f"{DOCS_FILES}/{name}" for name in ("swagger-ui-bundle.js", "swagger-ui.css", "favicon.png")
}

type Keys = Mapping[bytes, str | None]  # with the name of each key's holder, if it has one


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ip_address(host or "").is_loopback
    return False


class Access:
    """With keys, a request must have one. Without any, it must be this machine's own.

    The routes find the name of the key's holder in `request.state.key_name`.
    """

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                scope["state"] = {**scope.get("state", {}), "key_name": self._admit(scope)}
            except HTTPException as refusal:
                return await problem(scope, refusal)(scope, receive, send)
        return await self._app(scope, receive, send)

    def _admit(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        if not self._keys:
            if _is_local(scope, headers):
                return None
            raise HTTPException(
                403, "Without an API key, only programs and pages of this machine are served."
            )
        if scope["path"] in _NEEDS_NO_KEY or scope["path"].startswith(f"{PAGE_FILES}/"):
            return None
        given = headers.get("authorization", "").partition(" ")[2].encode("latin-1")
        for key, name in self._keys.items():
            if hmac.compare_digest(given, key):
                return name
        challenge = {"WWW-Authenticate": "Bearer"}
        if given:
            raise CodedError(
                401,
                "This server does not know that key: check it, or ask for a new one.",
                "wrong_key",
                challenge,
            )
        raise CodedError(
            401, "Send the API key as 'Authorization: Bearer KEY'.", "no_key", challenge
        )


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
            refusal = HTTPException(
                413, f"The body is over the limit of {MAX_BODY_BYTES >> 20} MB."
            )
            return await problem(scope, refusal)(scope, receive, send)
        unread = [{"type": "http.request", "body": b"".join(pieces), "more_body": False}]
        pieces.clear()

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)


def proxy_middleware() -> list[Middleware]:
    """For RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH: the proxy would buffer a body of any size."""
    return [Middleware(BodyLimit)]
