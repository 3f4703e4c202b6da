"""Calls to an OpenAI-compatible server: what they cost, and what their failures mean."""

import os
import threading
from typing import Any

import openai
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from masm_ray.llm.question import BudgetSpentError, LLMError, Question, UnusableReply
from masm_ray.llm.settings import KEY_VARIABLE, LLM

RETRIES = 4  # the openai package backs off between them, and obeys Retry-After
_CONNECT_SECONDS = 10
# These statuses are about one request, such as a prompt that is too long or that a filter stopped.
_ABOUT_THE_REQUEST = (400, 413, 422)
_HINTS = {
    401: f"Set {KEY_VARIABLE} to a key that it accepts.",
    403: f"Set {KEY_VARIABLE} to a key that may use this model.",
    404: "Check the model's name, and that the address ends where the API starts, usually in /v1.",
    429: "It is over a rate limit or a quota. Try later, or with a lower --llm-concurrency.",
}


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    """The openai package does not check what a server sends."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Connection:
    """Safe to share among threads."""

    def __init__(self, llm: LLM) -> None:
        self._llm, self._lock, self._stopped = llm, threading.Lock(), False
        self.calls = self.prompt_tokens = self.reply_tokens = 0
        self._refused_parameters: set[str] = set()
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise LLMError(f"{KEY_VARIABLE} has a character that no key has.")
        self._openai = openai.OpenAI(
            base_url=llm.url,
            api_key=self._key or "none",  # or OPENAI_API_KEY would go to whichever server is named
            timeout=openai.Timeout(llm.timeout, connect=min(llm.timeout, _CONNECT_SECONDS)),
            max_retries=RETRIES,
            # Only the named host may read a request. A proxy can read HTTP, but tunnels HTTPS.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=llm.url.lower().startswith("https:"),
                event_hooks={"request": [self._count_call]},
            ),
        )

    def stop(self) -> None:
        """Start no more calls, not even retries."""
        self._stopped = True

    def close(self) -> None:
        self._openai.close()

    def ask(self, question: Question) -> dict[str, Any]:
        """The reply's JSON object. Of one that was cut short, the values that are whole."""
        try:
            completion = _Completion.model_validate_json(self._post(question))
        except ValidationError:
            raise UnusableReply("were not chat completions") from None
        usage, choice = completion.usage or _Usage(), completion.choices[0]
        with self._lock:
            self.prompt_tokens += usage.prompt_tokens or 0
            self.reply_tokens += usage.completion_tokens or 0
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise UnusableReply("were refusals")
        # A server that does not enforce the schema may let reasoning or a code fence come first.
        _, brace, rest = (choice.message.content or "").rpartition("</think>")[2].partition("{")
        try:
            reply: dict[str, Any] = from_json(brace + rest, allow_partial=True)
        except ValueError:
            cut = choice.finish_reason == "length"
            raise UnusableReply("ran out of tokens" if cut else "were not JSON") from None
        return reply

    def _post(self, question: Question) -> bytes:
        request, refused = question.request, set(self._refused_parameters)
        # OpenAI's reasoning models take neither. Ollama knows only the older name for the limit.
        if "temperature" in refused:
            del request["temperature"]
        if "max_tokens" in refused:
            request["max_completion_tokens"] = request.pop("max_tokens")
        try:
            create = self._openai.chat.completions.with_raw_response.create
            return create(model=self._llm.model, **request).content
        except openai.APIStatusError as error:
            if error.param in ("temperature", "max_tokens") and error.param not in refused:
                self._refused_parameters.add(error.param)
                return self._post(question)
            raise self._explained(error, question) from None
        except openai.APITimeoutError:
            raise self._error(
                f"did not answer in time, in {RETRIES + 1} tries. If it is only slow, raise "
                "--llm-timeout or lower --llm-concurrency."
            ) from None
        except openai.APIConnectionError as error:
            cause = error.__cause__
            # Only a failure to connect is sure to quote nothing that was sent or received.
            said = cause if type(cause).__name__ == "ConnectError" else type(cause).__name__
            raise self._error(f"cannot be reached: {said}.") from None

    def _explained(self, error: openai.APIStatusError, question: Question) -> Exception:
        """A server's own words may quote the request or the key."""
        status, said = error.status_code, ""
        if status not in (401, 403) and not question.confidential and isinstance(error.body, dict):
            words = " ".join(str(error.body.get("message") or "").split())
            words = words.replace(self._key, "...") if self._key else words
            said = "".join(filter(str.isprintable, f' ("{words[:300]}")')) if words else ""
        if status in _ABOUT_THE_REQUEST:
            return UnusableReply(f"were HTTP status {status}{said}")
        hint = "Redirects are not followed: give the final address." if status < 400 else ""
        return self._error(f"gave HTTP status {status}{said}. {_HINTS.get(status, hint)}".strip())

    def _error(self, problem: str) -> LLMError:
        return LLMError(f"The language model at {self._llm.url} {problem}")

    def _count_call(self, _: object) -> None:
        """Runs before each HTTP request, so retries count against the budget too."""
        with self._lock:
            if self._stopped:
                raise LLMError("The calls to the language model were stopped.")
            if self.calls == self._llm.budget:
                raise BudgetSpentError(
                    f"The budget of {self.calls:,} calls to the language model is spent."
                )
            self.calls += 1
