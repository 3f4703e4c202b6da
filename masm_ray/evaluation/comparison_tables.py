"""A comparison as text, and its changes as a file. Both name records by id, never by text."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from masm_ray.evaluation.comparison import OUTCOMES, Change, Comparison
from masm_ray.records import open_result_file
from masm_ray.records.label_cells import as_cell
from masm_ray.storage import Pattern

_CHANGES_SHOWN = 20
_COLUMNS = pa.schema(dict.fromkeys(("id", "outcome", "label", "before", "after"), pa.string()))


def tabulated(comparison: Comparison, names: Sequence[str], listed_in: str | None = None) -> str:
    """`names` are the two classifiers', and `listed_in` is where `write_changes` wrote."""
    scores, measure = comparison.as_json(), "Exact match" if comparison.multi_label else "Accuracy"
    lines = [f"{measure} on {comparison.records:,} records, with 95% intervals:"]
    for name, own in zip(names, (scores["before"], scores["after"]), strict=True):
        low, high = own["accuracy_interval"]
        f1 = "micro" if comparison.multi_label else "macro"
        lines.append(
            f"{own['accuracy']:>9.1%} ({low:.1%} to {high:.1%}), "
            f"{f1}-F1 {own[f'{f1}_f1']:.1%}  {name}"
        )
    low, high = comparison.interval()
    lines.append(
        f"{100 * comparison.difference:>+8.1f}  ({100 * low:+.1f} to {100 * high:+.1f}) points"
    )
    if low > 0 or high < 0:
        lines.append(f"{names[low > 0]} is better.")
    else:
        lines.append("There is too little evidence to tell which classifier is better.")
    if seen := comparison.seen_as_examples:
        lines.append(f"Rows left out because a classifier learned them as examples: {seen:,}")
    if left_out := comparison.left_out:
        lines.append(f"Rows left out because they have no text or no label: {left_out:,}")
    return "\n".join([*lines, "", *_changes(comparison, listed_in)])


def write_changes(comparison: Comparison, out: Pattern) -> None:
    rows = [
        dict(
            zip(_COLUMNS.names, (id, outcome, *(as_cell(list(own)) for own in labels)), strict=True)
        )
        for id, outcome, *labels in _worst_first(comparison)
    ]
    with open_result_file(out) as file:
        file.write(pa.Table.from_pylist(rows, _COLUMNS))


def _changes(comparison: Comparison, listed_in: str | None) -> Iterator[str]:
    changes = _worst_first(comparison)
    yield (
        f"Answers that changed: {len(changes):,}, of which {comparison.fixed:,} were fixed and "
        f"{comparison.broken:,} broken"
    )
    for id, outcome, *labels in changes[:_CHANGES_SHOWN]:
        true, before, after = ("; ".join(own) or "-" for own in labels)
        right = f" (labelled {true})" if true not in (before, after) else ""
        yield f"  {outcome:<11}  {id}: {before} -> {after}{right}"
    if listed_in:
        yield f"They are all listed in {listed_in}"
    elif len(changes) > _CHANGES_SHOWN:
        yield f"  and {len(changes) - _CHANGES_SHOWN:,} more, which --changes FILE lists"


def _worst_first(comparison: Comparison) -> list[Change]:
    order = list(OUTCOMES.values())
    return sorted(comparison.changes, key=lambda change: order.index(change.outcome))
