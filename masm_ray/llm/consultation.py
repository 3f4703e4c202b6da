"""The two things that a language model does for a fit: write about classes, and label records."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from masm_ray.classifier.consultant import NO_CLASS, Written
from masm_ray.llm import prompts
from masm_ray.llm.client import Client
from masm_ray.llm.prompts import NONE_OF_THESE, Classes
from masm_ray.llm.question import Question, UnusableReply
from masm_ray.llm.settings import LLM
from masm_ray.notices import give_notice
from masm_ray.records import label_key

_TOKENS_TO_REASON, _TOKENS_A_RECORD = 1_000, 200
_MAX_CHARACTERS = 2_000
_WRITING_TEMPERATURE = 0.8


class Consultation:
    def __init__(self, llm: LLM, client: Client, report: Callable[[str], None]) -> None:
        self._llm, self._client, self._report = llm, client, report
        self._has_named_host = False

    def write(
        self, classes: Classes, wanted: Sequence[str], language: str | None
    ) -> dict[str, Written]:
        """For each `wanted` class that gets a usable reply, with all the `classes` in view."""
        llm, text = self._llm, {"type": "string"}
        self._report(
            f"Asking {llm.model} at {llm.host} to write about {len(wanted):,} classes, from their "
            "names and descriptions"
        )
        count = llm.invented
        records = {"type": "array", "items": text, "minItems": count, "maxItems": count}
        question = partial(
            Question,
            prompts.writing_instructions(classes, llm.about, llm.language or language, count),
            fields={"description": text, "records": records},
            check=partial(_checked_writing, count),
            max_tokens=_TOKENS_TO_REASON + _TOKENS_A_RECORD * count,
            temperature=_WRITING_TEMPERATURE,
        )
        questions = [question(prompts.class_to_write_for(name, classes[name])) for name in wanted]
        answers = zip(wanted, self._client.ask(questions, "Writing"), strict=True)
        return {name: Written(**answer) for name, answer in answers if answer}

    def label(self, texts: Sequence[str], classes: Classes) -> list[str | None]:
        """A class, `NO_CLASS`, or None for no usable reply.

        Each text has a call of its own, so that none can sway another's label.
        """
        if not self._has_named_host:
            give_notice(f"Sending {self._llm.what_is_sent} to {self._llm.host}.")
            self._has_named_host = True
        # OpenAI's strict mode allows no double quote in a choice.
        choices = {NONE_OF_THESE: NO_CLASS} | {name.replace('"', "'"): name for name in classes}
        known = {label_key(text): name for text, name in choices.items()}
        question = partial(
            Question,
            prompts.labelling_instructions(classes, self._llm.about),
            fields={"class": {"type": "string", "enum": list(choices)}},
            check=partial(_checked_class, known | {label_key(name): name for name in classes}),
            max_tokens=_TOKENS_TO_REASON,
            temperature=0,
            confidential=True,
        )
        sent = list(map(prompts.record_to_label, texts))
        distinct = list(dict.fromkeys(sent))
        answers = self._client.ask(list(map(question, distinct)), "Labelling")
        return list(map(dict(zip(distinct, answers, strict=True)).get, sent))


def _checked_writing(count: int, reply: dict[str, Any]) -> dict[str, Any]:
    given = reply.get("records")
    records = dict.fromkeys(filter(None, map(_one_line, given if isinstance(given, list) else [])))
    description = _one_line(reply.get("description"))
    if not (description or records):
        raise UnusableReply("had no description or record")
    return {"description": description, "records": list(records)[:count]}


def _one_line(value: object) -> str | None:
    words = value.split() if isinstance(value, str) else []
    text = "".join(filter(str.isprintable, " ".join(words)))
    return text if any(map(str.isalpha, text)) and len(text) <= _MAX_CHARACTERS else None


def _checked_class(known: dict[str, str], reply: dict[str, Any]) -> str:
    said = reply.get("class")
    if not isinstance(said, str | int) or (key := label_key(str(said))) not in known:
        raise UnusableReply("named no class")
    return known[key]
