"""Making, replacing and changing named classifiers, with a way back from each change."""

from masm_ray.classifier import Classifier
from serve_app.corrections import Corrections
from serve_app.errors import in_store
from serve_app.feeds import Feeds
from serve_app.fitting import Fitting
from serve_app.lineage import Candidate, Change, Head, Lineage, Lineages, Renamed, Version, owner
from serve_app.problems import CodedError
from serve_app.registry import DEFAULT, Registry
from serve_app.schemas import Details, NewClassifier

_NOBODY = "anonymous"


class Revisions:
    def __init__(
        self,
        registry: Registry,
        lineages: Lineages,
        corrections: Corrections,
        feeds: Feeds,
        fitting: Fitting,
    ) -> None:
        self._registry, self._lineages, self._corrections = registry, lineages, corrections
        self._feeds, self._fitting = feeds, fitting

    async def head(self, name: str) -> Head:
        """What a change to this name starts from. For the default, that is its latest refit."""
        live, place = await self._registry.get(name), owner(name)
        lineage = await in_store(lambda: self._lineages.of(name, live.version))
        saved = await self._registry.saved_version(place) if name == DEFAULT else live.version
        if saved and saved != live.version and lineage.has(saved):
            live = await self._registry.get(place)
        return Head(place, live, lineage, saved)

    async def create(
        self, name: str, given: NewClassifier, by: str | None, only_if_absent: bool
    ) -> Details:
        """One that replaces another starts afresh, without its corrections or decisions."""
        if only_if_absent and await self._registry.saved_version(name):
            raise _taken(name)
        await self._registry.check_room(name)
        classifier = await self._fitting.named_classifier_for(given)
        lineage = Lineage.starting_with(classifier, by)
        # The fit took time, and of two who then both find the name free only one can list it.
        if only_if_absent and await self._registry.saved_version(name):
            raise _taken(name)
        try:
            await in_store(
                lambda: self._lineages.start(name, lineage, given.corpus, only_if_absent)
            )
        except FileExistsError:
            raise _taken(name) from None
        await in_store(lambda: self._corrections.delete(name))
        await self._registry.put(name, classifier)
        return Details.of(name, classifier)

    async def delete(self, name: str) -> None:
        await self._registry.delete(name)
        await in_store(lambda: self._corrections.delete(name))
        await in_store(lambda: self._lineages.delete(name))

    async def publish(
        self, head: Head, new: Classifier, change: Change, by: str | None, renamed: Renamed
    ) -> Details:
        """Make `new` the live version, and give the results that feed it its class names."""
        await self._registry.check_room(head.name)
        await self._check_unchanged(head)
        is_new = new.version != head.classifier.version
        versions = [*head.versions, *[Version.of(new, change, by, renamed)] * is_new]
        await self._write(head, Lineage(id=head.lineage.id, versions=versions))
        await in_store(lambda: self._rename_in_results(head, renamed, by or _NOBODY))
        await self._registry.put(head.name, new)
        return Details.of(head.name, new)

    async def hold_back(self, head: Head, new: Classifier, held: Candidate) -> None:
        await self._check_unchanged(head)
        await in_store(lambda: new.save(self._lineages.held_back_place(head.name)))
        await self._write(head, head.lineage.model_copy(update={"held_back": held}))

    async def accept(self, name: str, by: str | None) -> Details:
        head = await self.head(name)
        if (held := head.lineage.held_back) is None:
            raise CodedError(409, "No refit of this classifier is held back.", "changed")
        place = self._lineages.held_back_place(name)
        new = await in_store(lambda: Classifier.load(place, held.version))
        return await self.publish(head, new, "refitted", by, head.renamed)

    async def discard(self, name: str) -> None:
        if (head := await self.head(name)).lineage.held_back:
            await self._write(head, head.lineage.model_copy(update={"held_back": None}))

    async def restore(self, name: str, version: str, by: str | None) -> Details:
        head = await self.head(name)
        if version == head.classifier.version:
            return head.details(name)
        if not (previous := head.previous) or previous.version != version:
            raise CodedError(
                409, "Only the version before the live one can be restored.", "changed"
            )
        old = await self._registry.load_version(head.name, version)
        return await self.publish(head, old, "restored", by, previous.renamed)

    async def _check_unchanged(self, head: Head) -> None:
        saved = await self._registry.saved_version(head.name)
        now = await in_store(lambda: self._lineages.of(head.name, head.classifier.version))
        if saved != head.saved or now.id != head.lineage.id:
            raise CodedError(
                409, "Someone else has changed this classifier meanwhile: look again.", "changed"
            )

    async def _write(self, head: Head, lineage: Lineage) -> None:
        await in_store(lambda: self._lineages.write(head.name, lineage))

    def _rename_in_results(self, head: Head, renamed: Renamed, by: str) -> None:
        """A class that is renamed to itself comes back."""
        before = head.renamed
        changes: Renamed = {name: name for name in before if name not in renamed}
        changes |= {name: new for name, new in renamed.items() if before.get(name, name) != new}
        for folder in self._feeds.of(head.name, head.lineage) if changes else ():
            log = self._feeds.log_of(folder)
            for name, new in changes.items():
                log.rename_class(name, new, by)


def _taken(name: str) -> CodedError:
    return CodedError(412, f"There is already a classifier named '{name}'.", "exists")
