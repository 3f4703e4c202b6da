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
    def __init__(
        self, llm: LLM, client: Client, report: Callable[[str], None], what_is_sent: str
    ) -> None:
        self._llm, self._client, self._report = llm, client, report
        self._what_is_sent = what_is_sent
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
        """A class, `NO_CLASS`, or None for no usable reply."""
        choices = {NONE_OF_THESE: NO_CLASS} | _choices(classes)
        return self._ask_about_each(
            texts,
            prompts.labelling_instructions(classes, self._llm.about),
            {"class": {"type": "string", "enum": list(choices)}},
            partial(_checked_class, _by_key(choices)),
        )

    def list_labels(self, texts: Sequence[str], classes: Classes) -> list[list[str] | None]:
        """Every class that applies, which may be none, or None for no usable reply."""
        choices = _choices(classes)
        return self._ask_about_each(
            texts,
            prompts.listing_instructions(classes, self._llm.about),
            {"classes": {"type": "array", "items": {"type": "string", "enum": list(choices)}}},
            partial(_checked_classes, _by_key({NONE_OF_THESE: NO_CLASS} | choices)),
        )

    def _ask_about_each(
        self,
        texts: Sequence[str],
        instructions: str,
        fields: dict[str, Any],
        check: Callable[[dict[str, Any]], Any],
    ) -> list[Any]:
        """Each text has a call of its own, so that none can sway another's label."""
        if not self._has_named_host:
            give_notice(f"Sending {self._what_is_sent} to {self._llm.host}.")
            self._has_named_host = True
        sent = list(map(prompts.record_to_label, texts))
        distinct = list(dict.fromkeys(sent))
        questions = [
            Question(instructions, text, fields, check, _TOKENS_TO_REASON, 0, confidential=True)
            for text in distinct
        ]
        answers = self._client.ask(questions, "Labelling")
        return list(map(dict(zip(distinct, answers, strict=True)).get, sent))


def _choices(classes: Classes) -> dict[str, str]:
    """Each class under the name that it is offered by. OpenAI's strict mode allows no quote."""
    return {name.replace('"', "'"): name for name in classes}


def _by_key(choices: dict[str, str]) -> dict[str, str]:
    offered = {label_key(text): name for text, name in choices.items()}
    return offered | {label_key(name): name for name in choices.values() if name}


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
    return _class_named(known, reply.get("class"))


def _checked_classes(known: dict[str, str], reply: dict[str, Any]) -> list[str]:
    """One wrong name spoils the list, since an example must have all its labels."""
    if not isinstance(said := reply.get("classes"), list):
        raise UnusableReply("had no list of classes")
    return list(dict.fromkeys(filter(None, (_class_named(known, name) for name in said))))


def _class_named(known: dict[str, str], said: object) -> str:
    if not isinstance(said, str | int) or (key := label_key(str(said))) not in known:
        raise UnusableReply("named no class")
    return known[key]
