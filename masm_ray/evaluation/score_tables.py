"""A classifier's scores as text."""

from collections.abc import Iterator
from typing import Any

Scores = dict[str, Any]


def tabulated(scores: Scores) -> str:
    """`scores` are those of `ClassifierScores.as_json`."""
    lines = [f"{_headline(scores)}, on {scores['records']:,} records"]
    if scores["multi_label"]:
        lines += _over_all_labels(scores)
    lines += [_largest_class(scores), *_by_status(scores)]
    for level in scores.get("levels", [])[:-1]:
        lines += ["", f"Level {level['level']}: {_headline(level)}", _largest_class(level)]
        lines += _by_class(level)
    lines += ["", *([f"Level {len(scores['levels'])}: the classes"] if "levels" in scores else [])]
    lines += _by_class(scores)
    if scores["left_out"]:
        lines.append(f"Rows left out because they have no text or no label: {scores['left_out']:,}")
    if seen := scores["seen_as_examples"]:
        lines.append(
            f"{seen:,} of these are the classifier's own examples, so the scores are too high."
        )
    return "\n".join(lines)


def _headline(scores: Scores) -> str:
    if "micro_f1" in scores:
        return (
            f"Micro-F1 {scores['micro_f1']:.1%}, macro-F1 {scores['macro_f1']:.1%} and exact match "
            f"{_with_interval(scores, 'exact_match')}"
        )
    return f"Accuracy {_with_interval(scores, 'accuracy')} and macro-F1 {scores['macro_f1']:.1%}"


def _with_interval(scores: Scores, name: str) -> str:
    low, high = scores[f"{name}_interval"]
    return f"{scores[name]:.1%} (95% interval {low:.1%} to {high:.1%})"


def _over_all_labels(scores: Scores) -> Iterator[str]:
    yield (
        f"Precision {scores['precision']:.1%} and recall {scores['recall']:.1%}: a record has "
        f"{scores['labels_per_record']:.2f} labels on average, and is given "
        f"{scores['predicted_per_record']:.2f}"
    )
    if "accuracy" in scores:
        yield "The classifier gives one label a record. To find the others, fit with --multi-label."


def _largest_class(scores: Scores) -> str:
    guess = scores["largest_class"]
    if "micro_f1" in guess:
        result = f"micro-F1 {guess['micro_f1']:.1%} and exact match {guess['exact_match']:.1%}"
    else:
        result = f"accuracy {guess['accuracy']:.1%}"
    return f"Always guessing the largest class, '{guess['label']}', would score {result}"


def _by_status(scores: Scores) -> Iterator[str]:
    name = "exact_match" if scores["multi_label"] else "accuracy"
    yield ""
    yield f"  records   share{name.replace('_', ' '):>13}  status"
    for row in scores["statuses"]:
        yield f"{row['records']:>9,}{row['share']:>8.1%}{row[name]:>13.1%}  {row['status']}"


def _by_class(scores: Scores) -> Iterator[str]:
    yield "  records  precision  recall      F1  class"
    for row in scores["classes"]:
        yield "{records:>9,}{precision:>11.1%}{recall:>8.1%}{f1:>8.1%}  {label}".format(**row)
