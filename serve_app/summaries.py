"""What the page says of a results folder before anyone reviews it."""

from masm_ray.records import kept_columns
from masm_ray.results.classes import is_multi_label
from masm_ray.results.inputs import read_again
from masm_ray.results.review.lineup import audited, decided_by_people
from masm_ray.results.review.queue import ReviewQueue
from masm_ray.results.schema import STATUS_MEANINGS
from masm_ray.results.snapshot import ResultsSnapshot, from_latest
from masm_ray.storage import Location
from masm_ray.translation import translated
from serve_app.folders import Folder
from serve_app.review_schemas import AuditProgress, FollowedThreshold, Reason, Results


def summary_of(folder: Folder, queue: ReviewQueue, language: str) -> Results:
    snapshot, (statuses, reasons) = from_latest(
        queue.results, lambda s: (s, queue.statuses.count(s))
    )
    history, audit, following = snapshot.history, None, None
    if sample := audited(history):
        audit = AuditProgress(size=len(sample), decided=len(decided_by_people(history, sample)))
    threshold = history.rules.threshold
    if threshold and threshold.classifier_version == snapshot.manifest.classifier_version:
        following = FollowedThreshold(**threshold._asdict())
    return Results(
        **folder.model_dump(),
        records=statuses.total(),
        statuses={status: statuses[status] for status in STATUS_MEANINGS},
        reasons=[
            Reason(reason=translated(reason, language), records=count)
            for reason, count in reasons.most_common()
        ],
        decided=len(history.current),
        classes=queue.class_names().classes,
        multi_label=is_multi_label(queue.results),
        audit=audit,
        threshold=following,
    )


def input_columns(results: Location) -> list[str]:
    """Those of the latest input that is still there."""
    manifest = ResultsSnapshot(results).manifest
    for entry in sorted(manifest.inputs, key=lambda entry: entry.run, reverse=True):
        if file := Location(entry.path).as_file():
            for block in read_again(file, manifest, own_columns=True):
                return list(kept_columns(block))
    return []
