"""The classes that a card offers: the stored guess, and runners-up that are worked out anew."""

from collections.abc import MutableMapping

from cachetools import TTLCache

from masm_ray.bulk.fitted import FittedClassifiers
from masm_ray.classifier import Classifier
from masm_ray.classifier.answers import Detail
from masm_ray.effort import Effort
from masm_ray.results.review.cards import Card
from serve_app.answering import Answering, Job
from serve_app.desk import Desk
from serve_app.feeds import Feeds
from serve_app.review_schemas import Choice

_MOST_CHOICES = 5
_MOST_CLASSIFIERS, _SECONDS_KEPT = 8, 600


class Choices:
    def __init__(self, feeds: Feeds, answering: Answering) -> None:
        self._feeds, self._answering = feeds, answering
        self._known: MutableMapping[tuple[str, str], Classifier | None]
        self._known = TTLCache(_MOST_CLASSIFIERS, _SECONDS_KEPT)

    async def of(self, card: Card, desk: Desk) -> list[Choice]:
        choices: dict[str, float | None] = dict(card.guess)
        version = card.classifier_version
        if version and card.text and (classifier := await self._classifier(desk, version)):
            # The student answers at once, however long the record is.
            effort = Effort.FAST if classifier.has_student else Effort.THOROUGH
            job = Job(classifier, effort, Detail(_MOST_CHOICES), [card.text], [card.parent])
            (row,) = await self._answering.answer(job)
            rules = (await desk.quickly(desk.queue.log.read)).rules
            # Another model's confidences would not add up with the guess's.
            is_same = (classifier.version, row["answered_by"]) == (version, card.answered_by)
            for rank in ("", *(f"_{rank}" for rank in range(2, _MOST_CHOICES + 1))):
                if (label := row.get(f"label{rank}")) and (today := rules.class_name(label)):
                    choices.setdefault(today, row[f"confidence{rank}"] if is_same else None)
        kept = list(choices)[: max(_MOST_CHOICES, len(card.guess))]
        return [Choice(label=label, confidence=choices[label]) for label in kept]

    async def _classifier(self, desk: Desk, version: str) -> Classifier | None:
        """A named one that the results feed, or else the one that they keep themselves."""
        key = desk.folder.id, version
        try:
            return self._known[key]
        except KeyError:
            found = await self._feeds.classifier_of(desk.folder)
            own = FittedClassifiers(desk.results)
            found = found or await desk.quickly(lambda: own.load(version))
            self._known[key] = found
            return found
