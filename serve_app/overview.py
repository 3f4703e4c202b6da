"""What the page says of a classifier: its classes, accuracy and versions, and a refit's verdict."""

from collections import Counter
from typing import Any

from masm_ray.classifier import Classifier
from masm_ray.classifier.examples import text_key
from masm_ray.evaluation.comparison import OUTCOMES
from masm_ray.evaluation.refit import Feedback
from masm_ray.records import Origin
from masm_ray.translation import translated
from serve_app import classifier_schemas as schemas
from serve_app.limits import excerpt
from serve_app.lineage import Candidate, Head
from serve_app.refitting import feedback_from
from serve_app.review_schemas import ListedResults
from serve_app.schemas import Details
from serve_app.service import Service

_MOST_CHANGES = 50


def overview_of(
    service: Service, name: str, live: Classifier, head: Head, language: str
) -> schemas.Overview:
    """`head` is of the same classifier, unless that is the default one and has been refitted."""
    feeds = service.feeds.of(name, head.lineage)
    feedback = feedback_from(service, feeds, head.renamed)
    to_learn = [x for x in feedback.to_learn().values() if x.origin is Origin.PERSON and x.labels]
    decisions = Counter(label for each in to_learn for label in each.labels)
    examples = Counter(str(label) for row in live.examples.rows for label in row.labels)
    is_head, held = name == head.name, head.lineage.held_back
    return schemas.Overview(
        **dict(Details.of(name, live)),
        class_details=[
            schemas.ClassDetails(
                label=label, description=text, examples=examples[label], decisions=decisions[label]
            )
            for label, text in live.examples.described_names.items()
        ],
        accuracy=_accuracy(live),
        decisions=len(to_learn) + len(service.corrections.of(head.name)),
        results=[ListedResults(**dict(folder)) for folder in reversed(feeds)],
        versions=[
            schemas.ListedVersion(**dict(each))
            for each in reversed(head.versions if is_head else head.versions[:1])
        ],
        previous=head.previous.version if is_head and head.previous else None,
        held_back=schemas.HeldBackRefit(
            version=held.version, **dict(verdict_of(held, feedback, language))
        )
        if held
        else None,
    )


def verdict_of(judged: Candidate, feedback: Feedback, language: str) -> schemas.Verdict:
    """A stored judgement names each text by its key, so that a deleted upload leaves none."""
    found, sentences = judged.judgement, [translated(each, language) for each in judged.sentences]
    if not found["records"]:
        return schemas.Verdict(comparison=None, sentences=sentences)
    texts = {text_key(x.text): excerpt(x.text) for x in (*feedback.decisions, *feedback.audit)}
    changes = [
        schemas.ChangedAnswer(
            text=texts.get(change["id"]),
            outcome=change["outcome"],
            labels=change["labels"],
            before="; ".join(change["before"]),
            after="; ".join(change["after"]),
        )
        for change in sorted(found["changes"], key=_broken_first)[:_MOST_CHANGES]
    ]
    comparison = schemas.Comparison(
        judged_on=found["judged_on"],
        records=found["records"],
        before=found["before"]["accuracy"],
        after=found["after"]["accuracy"],
        low=found["difference_interval"][0],
        high=found["difference_interval"][1],
        worse=found["verdict"] == "worse",
        changes=changes,
    )
    return schemas.Verdict(comparison=comparison, sentences=sentences)


def _broken_first(change: dict[str, Any]) -> int:
    return list(OUTCOMES.values()).index(change["outcome"])


def _accuracy(classifier: Classifier) -> schemas.Accuracy | None:
    quality = classifier.quality
    if (estimate := quality.accuracy) is None:
        return None
    low, high = quality.interval
    return schemas.Accuracy(estimate=estimate, low=low, high=high, tested=quality.tested)
