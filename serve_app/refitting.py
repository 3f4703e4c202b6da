"""The next fit of a named classifier, for its decisions or for a change to its classes."""

from collections.abc import Iterable
from dataclasses import replace

from masm_ray.bulk.fitted import feedback_in
from masm_ray.classifier.examples import Example
from masm_ray.errors import MasmError
from masm_ray.evaluation.refit import Feedback, Fitter, Refit, refit
from masm_ray.records import Origin
from masm_ray.results.classes import class_changes
from masm_ray.results.rules import Rules
from serve_app.classifier_schemas import ClassChange
from serve_app.errors import in_store
from serve_app.fitting import Material
from serve_app.folders import Folder
from serve_app.lineage import Candidate, Head, Renamed
from serve_app.problems import CodedError
from serve_app.schemas import Details
from serve_app.service import Service


async def learn_decisions(
    service: Service, name: str, corpus: list[str], by: str | None
) -> tuple[Details, Candidate, Feedback, bool]:
    """What is live afterwards, the judgement and what it rests on, and whether it is held back."""
    head = await service.revisions.head(name)
    material = await in_store(lambda: _material(service, head, head.renamed, corpus))
    given, feedback = material.examples, material.feedback

    def work(fitter: Fitter) -> Refit:
        live, corpus = head.classifier, fitter.corpus
        return refit(live, feedback, corpus, examples=given, fit=fitter.fit, **fitter.settings)

    new, judgement = await service.fitting.again(head.classifier, material, work)
    held = Candidate.of(new, judgement)
    if judgement.is_worse:
        await service.revisions.hold_back(head, new, held)
        return head.details(name), held, feedback, True
    details = await service.revisions.publish(head, new, "refitted", by, head.renamed)
    await in_store(lambda: service.lineages.keep_corpus(name, head.lineage, corpus))
    return details, held, feedback, False


async def change_classes(
    service: Service, name: str, change: ClassChange, by: str | None
) -> Details:
    """It learns no new decisions, since only a refit judges those."""
    head = await service.revisions.head(name)
    live, renamed = head.classifier, _renamed_after(change, head)
    material = await in_store(lambda: _material(service, head, renamed, []))
    known = [each for each in material.feedback.decisions if live.has_learned(each.text)]
    feedback = replace(material.feedback, decisions=known)
    new = await service.fitting.again(
        live, material, lambda fitter: fitter.fitted(material.examples, feedback, live)
    )
    if live.has_student and not new.has_student and not change.force:
        raise CodedError(
            409,
            "The server has too few records to make a fast model from, so this change would make "
            "the classifier far slower. Upload more records first, or confirm it.",
            "slower",
        )
    return await service.revisions.publish(head, new, "classes", by, renamed)


def feedback_from(service: Service, feeds: list[Folder], renamed: Renamed) -> Feedback:
    """Under the classifier's class names, which results that it has not renamed may lack."""
    rules = Rules(renamed)

    def renaming(examples: Iterable[Example]) -> list[Example]:
        names = ((each, tuple(rules.class_names(map(str, each.labels)))) for each in examples)
        return [each._replace(labels=new) for each, new in names if new or not each.labels]

    found = [feedback_in(service.folders.results(folder)) for folder in feeds]
    theirs = {
        old: new and rules.class_name(new) for each in found for old, new in each.renamed.items()
    }
    return Feedback(
        renaming(decision for each in found for decision in each.decisions),
        renaming(decision for each in found for decision in each.audit),
        theirs | renamed,
    )


def _material(service: Service, head: Head, renamed: Renamed, corpus: list[str]) -> Material:
    """Without a corpus of its own, the classifier takes one from the results that feed it."""
    live, feeds = head.classifier, service.feeds.of(head.name, head.lineage)
    # What a language model gave an earlier refit is not asked for again.
    given = live.given_examples
    more = [row for row in live.examples.rows if row.origin is not Origin.PERSON]
    texts = set(given.texts)
    given = given.with_rows(row for row in more if row.text not in texts)
    # A correction names no record, so it is an example and not a decision.
    corrections = [Example(each.text, each.labels) for each in service.corrections.of(head.name)]
    own = corpus or service.lineages.corpus(head.name, head.lineage)
    return Material(
        Feedback(corrections).applied_to(given),
        feedback_from(service, feeds, renamed),
        own or service.feeds.corpus(feeds, live.config.student_records),
        is_new=bool(corpus),
    )


def _renamed_after(change: ClassChange, head: Head) -> Renamed:
    old = change.rename or change.retire
    if not old or bool(change.rename) != bool(change.to) or (change.rename and change.retire):
        raise MasmError("Give either rename and to, or retire.")
    rules, classes = Rules(dict(head.renamed)), head.classifier.class_names
    changes = class_changes(rules, classes, old, change.to)
    for name, new in changes.items():
        if new != name and new in classes and not change.merge:
            raise CodedError(
                409, f"There is already a class '{new}': confirm that the two are merged.", "merge"
            )
        rules.rename(name, new)
    return rules.renamed
