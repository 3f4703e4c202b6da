"""One request to a language model, and what may come of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from masm_ray.errors import MasmError


class LLMError(MasmError):
    """The server cannot do the job at present. What it has answered so far is kept."""


class BudgetSpentError(LLMError):
    pass


class UnusableReply(Exception):
    """This one question got no answer. The message completes "N replies ...", and quotes none."""


@dataclass(frozen=True)
class Question:
    """The reply is a JSON object with `fields`, each of which is given as a JSON Schema."""

    instructions: str
    data: str
    fields: dict[str, Any]
    # Takes the decoded reply, and returns the part to keep or raises `UnusableReply`.
    check: Callable[[dict[str, Any]], Any]
    max_tokens: int
    temperature: float
    confidential: bool = False  # whether `data` is a record's text

    @property
    def request(self) -> dict[str, Any]:
        """The instructions come first and are shared, so a server can cache them."""
        schema = {
            "type": "object",
            "properties": self.fields,
            "required": list(self.fields),
            "additionalProperties": False,
        }
        return {
            "messages": [
                {"role": "system", "content": self.instructions},
                {"role": "user", "content": self.data},
            ],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": schema},
            },
            "max_tokens": self.max_tokens,
            "temperature": self.temperature,
        }
