"""A language model's second opinion on the records that the classifier doubts most."""

from collections.abc import Callable
from itertools import batched
from typing import Any, NamedTuple

import pyarrow.compute as pc

from masm_ray.classifier.consultant import labels_of
from masm_ray.classifier.examples import ExampleSet
from masm_ray.llm import LLM
from masm_ray.results.classes import classes_of, is_multi_label
from masm_ray.results.decisions import Decision, DecisionLog
from masm_ray.results.format_1 import add_text_hashes
from masm_ray.results.history import MODEL_PREFIX
from masm_ray.results.lookup import among
from masm_ray.results.review.lineup import audited, most_doubtful
from masm_ray.results.sources import with_inputs
from masm_ray.storage import Location

_RECORDED_AT_ONCE = 500  # so that a failure loses little


class SecondOpinions(NamedTuple):
    recorded: int
    changed: int


def ask_second_opinion(
    results: Location, llm: LLM, report: Callable[[str], None] = lambda _: None
) -> SecondOpinions:
    """Spend `llm.budget` on the least confident records that are not decided or in an audit."""
    assert llm.budget is not None, "without a budget, every record would be sent"
    add_text_hashes(results)
    log, multi_label = DecisionLog(results), is_multi_label(results)
    names = classes_of(results, history := log.read())
    classes = ExampleSet(list(names), list(names.values()), [], multi_label=multi_label)
    is_open = pc.field("decided_by").is_null() & (pc.field("status") != "rejected")
    rows = _most_doubtful_with_text(results, llm.budget, is_open & ~among(audited(history)))
    recorded = changed = 0
    with llm.consult(report, second_opinions=True) as consultant:
        for batch in batched(rows, _RECORDED_AT_ONCE, strict=False):
            answers = labels_of([row["text"] for row in batch], classes, consultant)
            decisions = []
            for row, labels in zip(batch, answers, strict=True):
                if labels is not None:
                    given = tuple(map(str, labels))
                    decisions.append(Decision(row["record"], row["id"], given, row["text"]))
                    changed += set(given) != set(row["labels"] or [row["label"]])
            recorded += log.decide(decisions, f"{MODEL_PREFIX}{llm.model}")
    return SecondOpinions(recorded, changed)


def _most_doubtful_with_text(
    results: Location, count: int, wanted: pc.Expression
) -> list[dict[str, Any]]:
    """Records that have left the input have no text to send, so it may have to look further."""
    size, columns = count, ["id", "label", "labels", "confidence"]
    while True:
        doubtful, total = most_doubtful(results, size, [], wanted)
        order = list(dict.fromkeys(doubtful["record"].to_pylist()))
        tables = with_inputs(results, among(order), columns=columns)
        rows = {row["record"]: row for table in tables for row in table.to_pylist() if row["text"]}
        if len(rows) >= count or size >= total:
            return [rows[record] for record in order if record in rows][:count]
        size *= 4
