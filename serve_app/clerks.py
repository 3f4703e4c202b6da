"""Who is asking, and in which language. A key's name overrules the one that a request gives."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Header, Request

from masm_ray.records import Origin
from masm_ray.results.history import MODEL_PREFIX
from serve_app.limits import MAX_CLERK_CHARACTERS
from serve_app.problems import CodedError, language_of

_Given = Annotated[str, Header(description="Your name, percent-encoded, if your key has none.")]


def is_clerks_name(name: str) -> bool:
    """A decision by `model:NAME` is a model's, so no person may be called that."""
    is_a_models = name.casefold().startswith(MODEL_PREFIX) or Origin.of(name) is not Origin.PERSON
    return 0 < len(name) <= MAX_CLERK_CHARACTERS and name.isprintable() and not is_a_models


async def _name_if_any(request: Request, x_clerk: _Given = "") -> str | None:
    given = " ".join(unquote(x_clerk.encode("latin-1")).split())
    key_name: str | None = request.state.key_name
    return key_name or (given if is_clerks_name(given) else None)


async def _name(name: MaybeClerk) -> str:
    if name is None:
        raise CodedError(
            422,
            f"Give your name, in up to {MAX_CLERK_CHARACTERS} characters and not starting with "
            "'model:': it is stored with what you decide.",
            "no_name",
        )
    return name


async def _language(request: Request) -> str:
    return language_of(request.scope)


Language = Annotated[str, Depends(_language)]
MaybeClerk = Annotated[str | None, Depends(_name_if_any)]
Clerk = Annotated[str, Depends(_name)]
