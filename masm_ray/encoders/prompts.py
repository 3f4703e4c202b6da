"""The words that a sentence transformer expects before every text."""

import re
from collections.abc import Mapping

from masm_ray.errors import MasmError

# The instruct variants want a sentence about the task instead, which only the user can write.
_E5 = re.compile(r"(?<![a-z0-9])e5-(small|base|large)(?!.*instruct)", re.IGNORECASE)


def prompt_for(name: str, prompts: Mapping[str, str | None], default: str | None) -> str:
    """The model's default prompt. Its others are for search, where queries differ from documents.

    e5 was trained with a prompt on every text, but says so only in its model card.
    """
    if default is not None:
        return prompts.get(default) or ""
    return "query: " if _E5.search(name) else ""


def room_after(prompt_tokens: int, window: int, name: str) -> int:
    """How many of a text's tokens fit in a passage."""
    if prompt_tokens >= window:
        raise MasmError(f"The prompt of the encoder {name} leaves no room for text: shorten it.")
    return window - prompt_tokens
