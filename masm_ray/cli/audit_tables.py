"""An audit's report as text."""

import shlex
from collections.abc import Iterator

from masm_ray.results.audits import AuditReport
from masm_ray.results.audits.report import ClassCount

_USUAL_SAMPLE = 300


def tabulated(report: AuditReport, results: str) -> str:
    """`results` is the folder as the user named it."""
    lines = [*_headlines(report), *(["", *(n.message for n in report.notes)] * bool(report.notes))]
    lines += _next_steps(report, shlex.quote(results))
    each = ", counting every label of a record" * report.multi_label
    state = "corrected for the classifier's errors" if report.corrected else "uncorrected"
    lines += ["", f"By class{each}, {state}:", *_table(report.classes, report.corrected)]
    column = "Classified in" if report.grouped_by == "month_classified" else report.by
    for group in report.groups:
        counts = [count for count in group.classes if count.raw or count.estimate]
        plural = "s" * (group.records != 1)
        lines += ["", f"{column} {group.name or '(no value)'}: {group.records:,} record{plural}"]
        lines += _table(counts, report.corrected)
    return "\n".join(lines)


def _headlines(report: AuditReport) -> Iterator[str]:
    rejected = f", and {report.rejected:,} more that were rejected" * bool(report.rejected)
    yield f"Records: {report.records:,}{rejected}"
    if report.sample and (accuracy := report.accuracy):
        yield (
            f"Accuracy{', with every label right' * report.multi_label}: {accuracy.estimate:.1%} "
            f"(95% interval {accuracy.low:.1%} to {accuracy.high:.1%}), on {report.sample.used:,} "
            f"random records drawn on {report.sample.drawn_at[:10]}"
        )
        precision = _percent(report.precision)
        if filing := report.threshold:
            yield (
                f"{filing.share:.0%} of the records ({filing.records:,}) can be filed unseen: "
                f"those with a confidence of {filing.confidence:g} or more. With 95% confidence, "
                f"at least {precision} of them are right."
            )
        else:
            yield f"No record can be filed unseen at {precision} precision."
    if following := report.following:
        yield (
            f"The status ok means a confidence of {following.confidence:g} or more, for "
            f"{_percent(following.precision)} precision."
        )


def _next_steps(report: AuditReport, results: str) -> Iterator[str]:
    codes, size = {note.code for note in report.notes}, _USUAL_SAMPLE
    if "too_small" in codes and report.size_needed:
        size = report.size_needed
    elif report.sample:
        size = report.sample.size or size
    decide = f"    masm decide {results} sample.xlsx --by NAME"
    if codes & {"undecided", "incomplete", "newer_sample"}:
        yield from ("Next, fill in the rest of the sample's decision column, and run:", decide)
    elif codes & {"no_audit", "too_small", "stale", "new_classifier"}:
        yield "Next, draw a sample, fill in its decision column, and give it back:"
        yield from (f"    masm export {results} --sample {size} --out sample.xlsx", decide)
    elif "imprecise" in codes:
        yield "Ask for a lower --precision, or improve the classifier."
    if report.threshold_to_follow() not in (None, report.following):
        yield "To make the status ok mean that a record can be filed, add --follow."


def _table(counts: list[ClassCount], is_corrected: bool) -> Iterator[str]:
    yield f"{'corrected':>11}{'95% interval':>26}" * is_corrected + f"{'raw':>11}  class"
    for count in counts:
        corrected = ""
        if is_corrected:
            corrected = f"{count.estimate:>11,}{f'{count.low:,} to {count.high:,}':>26}"
        yield f"{corrected}{count.raw:>11,}  {count.label or '(none of the classes)'}"


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
