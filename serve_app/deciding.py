"""A clerk's decisions, and the questions that one may raise."""

import difflib
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.records import label_key
from masm_ray.results.classes import is_multi_label, new_class_name
from masm_ray.results.decisions import ClashError
from masm_ray.results.history import MODEL_PREFIX
from masm_ray.results.review.queue import ReviewQueue
from serve_app.limits import excerpt
from serve_app.problems import CodedError
from serve_app.review_schemas import Decision, Decisions, NewDecision


def decide(queue: ReviewQueue, record: str, given: NewDecision, clerk: str) -> Decision:
    labels = _as_classes(queue, given)
    if len(labels) > 1 and not is_multi_label(queue.results):
        raise MasmError("These results are single-label, so give one class.")
    try:
        text = queue.decide(record, labels, clerk, given.overrule).text
    except ClashError as error:
        raise _clash(*_decisions(error.clashes)) from None
    if (decision := standing(queue, record, text)) is None:
        raise CodedError(409, "The decision was withdrawn just as it was made.", "changed")
    return decision


def withdraw(
    queue: ReviewQueue, record: str, number: int | None, clerk: str, overrule: bool
) -> Decision | None:
    """Returns the decision that counts afterwards."""
    if (decision := standing(queue, record)) and number in (None, decision.number):
        is_anothers = decision.decided_by != clerk
        if is_anothers and not (overrule or decision.decided_by.startswith(MODEL_PREFIX)):
            raise _clash(decision)
        queue.log.withdraw([record], clerk, decision.number)
    return standing(queue, record)


def standing(queue: ReviewQueue, record: str, text: str | None = None) -> Decision | None:
    found = _decisions(queue.log.read().of([record]), {record: text})
    return found[0] if found else None


def page_of_decisions(queue: ReviewQueue, by: str | None, offset: int, limit: int) -> Decisions:
    current = queue.log.read().current
    current = current.filter(pc.field("decided_by") == by) if by else current
    end = max(len(current) - offset, 0)
    page = current[max(end - limit, 0) : end]
    texts = queue.log.texts_of(page["record"].to_pylist())
    return Decisions(total=len(current), decisions=_decisions(page, texts)[::-1])


def _decisions(rows: pa.Table, texts: Mapping[str, str | None] | None = None) -> list[Decision]:
    return [
        Decision(**row, text=excerpt(text) if (text := (texts or {}).get(row["record"])) else None)
        for row in rows.to_pylist()
    ]


def _as_classes(queue: ReviewQueue, given: NewDecision) -> tuple[str, ...]:
    """Each label as its class is spelled."""
    names = queue.class_names()
    new = {label_key(x): new_class_name(x) for x in given.labels if not names.knows(x)}
    if new and not given.new_class:
        known = {label_key(name): name for name in names.classes}
        close = (known[like] for key in new for like in difflib.get_close_matches(key, known))
        raise CodedError(
            409,
            f"There is no class '{next(iter(new.values()))}': choose one, or confirm it as new.",
            "new_class",
            new_classes=list(new.values()),
            similar=list(dict.fromkeys(close)),
        )
    return tuple(dict.fromkeys(new.get(label_key(x)) or names.find(x) for x in given.labels))


def _clash(theirs: Decision) -> CodedError:
    labels = "; ".join(theirs.labels) or "-"
    return CodedError(
        409,
        f"'{theirs.decided_by}' has already decided this record as '{labels}'.",
        "clash",
        clashes=[theirs.model_dump(mode="json", exclude={"text"})],
    )
