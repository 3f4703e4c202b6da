"""Laying the history over rows of results: today's class names, a threshold, and decisions.

A row that this changes keeps the classifier's answer in its `original_` columns. So it can be done
to any row any number of times, and whatever is withdrawn is undone.
"""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.results.history import History, is_by_model
from masm_ray.results.identity import KEY_COLUMNS, record_keys
from masm_ray.results.rules import Rules, Threshold
from masm_ray.results.schema import DECISION_SCHEMA, ORIGINAL_SCHEMA, original, with_column
from masm_ray.text.class_names import ancestors

ANSWER_COLUMNS = tuple(name.removeprefix(original("")) for name in ORIGINAL_SCHEMA.names)
# A table needs these columns, but for those that only multi-label results have.
OVERLAY_COLUMNS = (
    *(*KEY_COLUMNS, "confidence", "classifier_version"),
    *(*ANSWER_COLUMNS, *DECISION_SCHEMA.names, *ORIGINAL_SCHEMA.names),
)
_RUNNER_UP = re.compile(r"label_\d+")

type _Columns = dict[str, pa.Array]


def overlaid(rows: pa.Table, history: History, with_decisions: bool = True) -> pa.Table:
    """Without decisions, it gives the classifier's own answers under today's class names."""
    rules, was_changed = history.rules, rows[original("status")].is_valid()
    own = {
        name: pc.if_else(was_changed, rows[original(name)], rows[name]).combine_chunks()
        for name in ANSWER_COLUMNS
        if name in rows.column_names
    }
    now = own | {field.name: pa.nulls(len(rows), field.type) for field in DECISION_SCHEMA}
    if with_decisions and rules.threshold:
        now["status"] = _by_threshold(now["status"], rows, rules.threshold)
    if rules.renamed:
        now |= _renamed(now, rules)
    if with_decisions and len(history.current):
        now |= _decided(now, history.current.take(history.places(record_keys(rows))))

    is_changed = now["decided_by"].is_valid()
    for name in own:
        is_changed = pc.or_(is_changed, _differs(own[name], now[name]))
    now |= {original(name): _where(is_changed, column) for name, column in own.items()}
    if "parent" in rows.column_names:
        now["parent"] = _mapped(now["label"], lambda name: next(reversed(ancestors(name)), None))
    for name in filter(_RUNNER_UP.fullmatch, rows.column_names if rules.renamed else ()):
        now[name] = _mapped(rows[name].combine_chunks(), lambda old: rules.class_name(old) or old)
    for name, column in now.items():
        rows = with_column(rows, name, column)
    return rows


def _by_threshold(status: pa.Array, rows: pa.Table, threshold: Threshold) -> pa.Array:
    is_audited = pc.equal(rows["classifier_version"], threshold.classifier_version)
    applies = pc.and_(is_audited, pc.is_in(status, pa.array(["ok", "review"])))
    is_sure = pc.greater_equal(rows["confidence"], pa.scalar(threshold.confidence, pa.float32()))
    return pc.if_else(applies, pc.if_else(is_sure, "ok", "review"), status).combine_chunks()


def _renamed(answers: _Columns, rules: Rules) -> _Columns:
    """An answer whose class is retired has no label, and needs a review."""
    label = _mapped(answers["label"], rules.class_name)
    is_retired = pc.and_(label.is_null(), pc.equal(answers["status"], "ok"))
    renamed = {"label": label, "status": pc.if_else(is_retired, "review", answers["status"])}
    if (lists := answers.get("labels")) is None:
        return renamed
    names = _mapped(lists.flatten(), rules.class_name)
    codes = names.dictionary_encode().indices.fill_null(-1).to_numpy()
    owners = np.repeat(np.arange(len(lists)), lists.value_lengths().fill_null(0).to_numpy())
    # Of two labels that are merged the first stays, which has the higher confidence.
    kept = np.sort(np.unique(owners * (codes.max(initial=0) + 2) + codes, return_index=True)[1])
    kept = kept[codes[kept] >= 0]
    offsets = np.append(0, np.bincount(owners[kept], minlength=len(lists)).cumsum()).astype("i4")
    confidences = answers["label_confidences"].flatten()
    for name, items in ("labels", names), ("label_confidences", confidences):
        renamed[name] = pa.ListArray.from_arrays(offsets, items.take(kept), mask=lists.is_null())
    return renamed | {"label": pc.coalesce(label, _first(renamed["labels"]))}


def _decided(answers: _Columns, decisions: pa.Table) -> _Columns:
    """A model's second opinion changes the label, but only a person makes a record `ok`."""
    labels, by, at = (decisions[n].combine_chunks() for n in ("labels", "decided_by", "decided_at"))
    is_decided, label = by.is_valid(), _first(labels)
    by_person = pc.if_else(label.is_valid(), "ok", "unknown")
    disputes = _differs(label, answers["label"])
    if "labels" in answers:
        disputes = _differs(labels, answers["labels"])
    is_in_doubt = pc.and_(disputes, pc.equal(answers["status"], "ok"))
    by_model = pc.if_else(is_in_doubt, "review", answers["status"])
    status = pc.if_else(is_by_model(by), by_model, by_person)
    changed = {"label": label, "status": status, "labels": labels}
    return {
        **{n: pc.if_else(is_decided, c, answers[n]) for n, c in changed.items() if n in answers},
        "decided_by": by,
        "decided_at": at,
        "predicted_label": _where(is_decided, answers["label"]),
    }


def _mapped(names: pa.Array, change: Callable[[str], str | None]) -> pa.Array:
    coded = names.dictionary_encode()
    return pa.array(map(change, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def _where(mask: pa.Array, values: pa.Array) -> pa.Array:
    return pc.if_else(mask, values, pa.scalar(None, values.type))


def _first(lists: pa.ListArray) -> pa.Array:
    has_any = lists.value_lengths().fill_null(0).to_numpy() > 0
    return lists.values.take(pa.array(lists.offsets.to_numpy()[:-1], mask=~has_any))


def _differs(one: pa.Array, other: pa.Array) -> pa.Array:
    """Lists of confidences change only with their labels."""
    if one is other or one.type == pa.list_(pa.float32()):
        return pa.repeat(False, len(one))
    if pa.types.is_list(one.type):
        one, other = pc.binary_join(one, "\n"), pc.binary_join(other, "\n")
    return pc.not_equal(one.fill_null(""), other.fill_null(""))
