"""Letting a Ray task call functions in the process that started it.

The task then needs none of its caller's files, keys or network routes.
"""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import ray

from masm_ray.cluster.connection import this_node


class Callbacks:
    """The functions that one attempt at a task may call. Leaving the block disconnects them."""

    def __init__(self) -> None:
        context = ray.get_runtime_context()
        self._relay = _relay_of(context.get_node_id(), context.get_job_id())
        self._line = secrets.token_hex(8)
        self._functions: list[Callable[..., Any]] = []

    def __enter__(self) -> Callbacks:
        self._next_call = self._relay.next_call.remote(self._line)
        return self

    def __exit__(self, *_: object) -> None:
        self._relay.hang_up.remote(self._line)

    def stub[F: Callable[..., Any]](self, function: F) -> F:
        """What the task calls in place of `function`, with arguments by position."""
        self._functions.append(function)
        stub: Any = _Stub(self._relay, self._line, len(self._functions) - 1)
        return stub  # type: ignore[no-any-return]

    def answer_one(self, task: Any, timeout: float | None = None) -> bool:
        """Run the task's next call, which may raise. False if the task ends or time runs out."""
        if ray.wait([task, self._next_call], timeout=timeout)[0] != [self._next_call]:
            return False
        number, arguments = ray.get(self._next_call)
        # In a list it stays a reference, so the relay never loads what may be a whole model.
        answer = [ray.put(self._functions[number](*arguments))]
        self._relay.answer.remote(self._line, answer)
        self._next_call = self._relay.next_call.remote(self._line)
        return True


@dataclass(frozen=True)
class _Stub:
    relay: Any
    line: str
    number: int

    def __call__(self, *arguments: Any) -> Any:
        (answer,) = ray.get(self.relay.call.remote(self.line, (self.number, arguments)))
        return ray.get(answer)


class _Relay:
    """A driver cannot be called, so this actor holds each call until the caller collects it."""

    def __init__(self) -> None:
        self._calls = defaultdict[str, asyncio.Queue[Any]](asyncio.Queue)
        self._answers = defaultdict[str, asyncio.Queue[Any]](asyncio.Queue)

    async def call(self, line: str, call: Any) -> Any:
        self._calls[line].put_nowait(call)
        return await self._answers[line].get()

    async def next_call(self, line: str) -> Any:
        return await self._calls[line].get()

    async def answer(self, line: str, answer: Any) -> None:
        self._answers[line].put_nowait(answer)

    async def hang_up(self, line: str) -> None:
        for queues in (self._calls, self._answers):
            if queue := queues.pop(line, None):
                queue.put_nowait(None)  # ends the method that waits on it


@cache
def _relay_of(node: str, job: str) -> Any:
    """One for each connection to Ray, since starting it takes longer than a small fit."""
    options = {"num_cpus": 0, "max_restarts": -1, "label_selector": this_node()}
    return ray.remote(_Relay).options(**options).remote()
