"""What a report must say of its own limits. Each face adds the next step, by the note's code."""

from collections.abc import Iterator, Sequence

from masm_ray.results.audits.census import Census
from masm_ray.results.audits.report import AuditReport, Note
from masm_ray.results.audits.sample import Sample

VOID_THRESHOLD = Note(
    "void_threshold",
    "The threshold that was followed is an earlier classifier's, and is void for the present one.",
)


def notes_on(
    report: AuditReport, census: Census, used: Sample | None, samples: Sequence[Sample]
) -> Iterator[Note]:
    if not (used and used.rows):
        yield Note(
            "no_audit",
            "There is no audit, so the accuracy is unknown and the counts are not corrected for "
            "the classifier's errors.",
        )
        return
    yield from _on_progress(used, samples[-1])
    if newer := used.newer_rows(census.classified):
        yield Note(
            "stale",
            f"The sample is older than {newer:,} of the {census.classified:,} records. The figures "
            "hold for those only if they are like the rest.",
        )
    if used.audit.classifier_version != report.classifier_version:
        yield Note(
            "new_classifier",
            "The sample was drawn before the present classifier came. A new one would judge it "
            "better.",
        )
    if others := census.records.total() - int(census.histogram.sum()):
        yield Note(
            "other_classifiers",
            f"No threshold applies to the records that an earlier classifier answered: {others:,}.",
        )
    if report.corrected and not report.threshold and census.histogram.any():
        yield from _on_no_threshold(report, used)


def _on_progress(used: Sample, newest: Sample) -> Iterator[Note]:
    decided, size = len(used.decided), len(used.rows)
    if not used.usable:
        yield Note(
            "undecided",
            f"People have decided {decided:,} of the sample's {size:,} records, too few to correct "
            "the counts or to tell the accuracy.",
        )
    elif decided < size:
        yield Note(
            "incomplete",
            f"The sample is incomplete: people have decided {decided:,} of its {size:,} records. "
            "If they skipped hard ones, the accuracy is too high and the counts are biased. For "
            "the threshold, a skipped record counts as wrong.",
        )
    if newest is not used:
        yield Note(
            "newer_sample",
            f"A newer sample will count once half of it is decided: so far "
            f"{len(newest.decided):,} of {len(newest.rows):,}.",
        )


def _on_no_threshold(report: AuditReport, used: Sample) -> Iterator[Note]:
    precision = f"{100 * report.precision:g}%"
    if not report.size_needed:
        yield Note(
            "imprecise",
            f"In this sample, even the surest answers are not clearly above {precision} precision, "
            "so a larger one is unlikely to help.",
        )
    elif report.size_needed > report.records:
        yield Note(
            "few_records",
            f"To promise {precision} precision would take a sample of about "
            f"{report.size_needed:,}, which is more than there are records.",
        )
    elif report.size_needed > len(used.rows):
        yield Note(
            "too_small",
            f"The sample is too small to promise {precision} precision. About "
            f"{report.size_needed:,} records may do, if the classifier is that precise.",
        )
