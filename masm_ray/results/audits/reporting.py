"""Making the report on a folder of results from people's decisions on its sample."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from masm_ray.errors import MasmError
from masm_ray.results.audits.census import Census
from masm_ray.results.audits.groups import Grouping
from masm_ray.results.audits.notes import VOID_THRESHOLD, notes_on
from masm_ray.results.audits.report import Accuracy, AuditReport, Filing
from masm_ray.results.audits.sample import Sample, sample_to_use
from masm_ray.results.audits.shares import share_of
from masm_ray.results.audits.tables import CountTables
from masm_ray.results.audits.threshold import Candidates
from masm_ray.results.snapshot import ResultsSnapshot, from_latest
from masm_ray.storage import Location


def audit_report(results: Location, precision: float = 0.95, by: str | None = None) -> AuditReport:
    """The accuracy, the threshold for filing at `precision`, and the corrected counts.

    `by` is a column of the input to count by, or `month` for when the records were classified.
    """
    if not 0 < precision < 1:
        raise MasmError(
            f"The precision must be above 0 and below 1, such as 0.95, not {precision}."
        )
    return from_latest(results, partial(_report, precision, by or None))


def _report(precision: float, by: str | None, snapshot: ResultsSnapshot) -> AuditReport:
    manifest, rules = snapshot.manifest, snapshot.history.rules
    census = Census(snapshot, grouping := Grouping(snapshot, by))
    samples = [Sample.of(audit, census.rows) for audit in rules.audits]
    sample = sample_to_use(samples) if samples else None
    used = sample.usable if sample else []
    tables = CountTables(census, used, rules.class_names(manifest.classes))
    records = sum(group.records for group in tables.groups)
    right = sum(row.true == row.predicted for row in used)
    threshold, needed = _threshold(census, sample, precision) if sample and used else (None, None)
    is_void = rules.threshold and rules.threshold.classifier_version != manifest.classifier_version
    report = AuditReport(
        classifier_version=manifest.classifier_version,
        records=records,
        rejected=sum(part.rows for part in manifest.parts) - records,
        multi_label=manifest.multi_label or tables.multi_label,
        corrected=bool(used),
        sample=sample.progress if sample else None,
        accuracy=Accuracy(*map(float, share_of(right, len(used)))) if used else None,
        precision=precision,
        threshold=threshold,
        size_needed=needed,
        following=None if is_void else rules.threshold,
        classes=tables.classes,
        by=by,
        grouped_by=grouping.kind,
        groups=tables.groups if by else [],
    )
    notes = [*notes_on(report, census, sample, samples), *[VOID_THRESHOLD] * bool(is_void)]
    return replace(report, notes=notes)


def _threshold(
    census: Census, sample: Sample, precision: float
) -> tuple[Filing | None, int | None]:
    """Or else about how large a sample would give one."""
    # A skipped record counts as wrong, so that skipping hard ones cannot break the promise.
    rows = [row for row in sample.start if row.is_current]
    is_right = np.array([row.true == row.predicted for row in rows], bool)
    candidates = Candidates.of(census.histogram, np.array([r.confidence for r in rows]), is_right)
    current, auditable = int(census.histogram.sum()), census.records.total()
    if (lowest := candidates.lowest_safe(precision)) is not None:
        records = round(candidates.shares[lowest] * current)
        return Filing(float(candidates.thresholds[lowest]), records, records / auditable), None
    if (needed := candidates.size_needed(precision)) is None:
        return None, None
    return None, 50 * math.ceil(needed * auditable / current / 50)
