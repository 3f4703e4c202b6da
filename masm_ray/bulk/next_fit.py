"""Which classifier a run into a folder uses: the one in use, the next fit, or the last one."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from masm_ray.bulk.changes import Changes, ClassifierChangedError
from masm_ray.bulk.fitted import FitRequest, FittedClassifiers, feedback_in
from masm_ray.classifier import Classifier
from masm_ray.config import FitConfig
from masm_ray.effort import Effort
from masm_ray.errors import MasmError
from masm_ray.evaluation.judgement import Judgement, WorseClassifierError
from masm_ray.evaluation.refit import Fitter, judge
from masm_ray.notices import give_notice
from masm_ray.records import Columns
from masm_ray.results.decisions import DecisionLog
from masm_ray.storage import Location, Pattern
from masm_ray.storage.bundle import current_version, restore_bundle, saved_versions


@dataclass(frozen=True)
class NextFit:
    out: Location
    changes: Changes
    effort: Effort
    report: Callable[[str], None]

    @property
    def in_use(self) -> str:
        return self.changes.earlier.classifier_version

    @property
    def is_asked(self) -> bool:
        """Whether the user wants a new classifier, or there is none yet."""
        return self.changes.reclassify or self.changes.from_now or not self.in_use

    def from_examples(self, request: FitRequest, columns: Columns, fitter: Fitter) -> Classifier:
        """A plain run keeps its classifier, whatever has been decided since it was fitted."""
        store = FittedClassifiers(self.out)
        if not self.is_asked:
            request = self._in_the_folders_mode(request, columns, store)
        name = request.name(columns)
        if self.changes.permissions.restore:
            return self._restored(name, store)
        if self.is_asked:
            return self._refitted(request, columns, fitter, store)
        if not (place := store.place_of(self.in_use, name)):
            raise ClassifierChangedError.about("a classifier from other examples or settings")
        live = Classifier.load(place, self.in_use)
        if self.changes.todo and _can_gain_a_student(live, fitter):
            try:
                return self._refitted(request, columns, fitter, store)
            except MasmError as error:  # The night's records must be classified all the same.
                give_notice(f"The classifier in use stays, though it has no fast model: {error}")
        self.report(f"Using the classifier fitted earlier, in {place}")
        return live

    def from_folder(self, where: Pattern) -> Classifier:
        """A classifier that `masm fit` saved. It is judged if the one in use is at hand too."""
        folder, restore = Location.of(where), self.changes.permissions.restore
        versions, earlier = saved_versions(folder, "classifier"), self.changes.earlier
        if restore and versions:
            # `masm fit` may have saved a version there that no run has used yet.
            is_used = versions[0] in (self.in_use, earlier.previous_classifier)
            wanted = self._previous() if is_used else self.in_use
            self.report(f"Restored {restore_bundle(folder, 'classifier', wanted)} in {folder}")
        new = Classifier.load(folder)
        if restore or not self.is_asked or self.in_use in ("", new.version):
            return new
        feedback = feedback_in(self.out)
        has_labels = feedback.decisions or feedback.audit
        if has_labels and (live := FittedClassifiers(self.out).load(self.in_use, folder)):
            self._check(judge(live, new, feedback, None, self.effort))
        return new

    def _refitted(
        self, request: FitRequest, columns: Columns, fitter: Fitter, store: FittedClassifiers
    ) -> Classifier:
        given, feedback = request.example_set(columns), feedback_in(self.out)
        place = store.folder / request.name(columns, feedback)
        live = store.load(self.in_use)
        new = Classifier.load(place) if current_version(place, "classifier") else None
        if new and not self.is_asked and new.version == self.changes.earlier.previous_classifier:
            raise MasmError("A refit was undone with --restore, so give --from-now to repeat it.")
        if is_saved := bool(new and not _can_gain_a_student(new, fitter)):
            self.report(f"Using the classifier fitted earlier, in {place}")
        if not (new and is_saved):
            if not self.is_asked:
                self.report("There are now enough records for a fast model, so fitting again")
            if count := len(feedback.to_learn()):
                self.report(f"Learning from {count:,} decisions too")
            new = fitter.fitted(given, feedback, live)
        if live and live.version != new.version:
            self._check(judge(live, new, feedback, fitter, self.effort))
        if not is_saved:
            new.save(place)
        return new

    def _check(self, judgement: Judgement) -> None:
        if judgement.is_worse and not self.changes.permissions.accept_worse:
            raise WorseClassifierError.about(judgement)
        self.report(" ".join(judgement.sentences()))

    def _restored(self, name: str, store: FittedClassifiers) -> Classifier:
        if not (classifier := store.load(version := self._previous())):
            raise MasmError(
                f"The previous classifier, {version}, is not kept in {store.folder}: give its "
                "folder as --classifier, with --from-now."
            )
        if not store.place_of(version, name):  # so that plain runs take it for these examples'
            classifier.save(store.folder / f"{name}-restored")
        return classifier

    def _previous(self) -> str:
        if not (version := self.changes.earlier.previous_classifier):
            raise MasmError(f"The results in {self.out} have no earlier classifier to restore.")
        return version

    def _in_the_folders_mode(
        self, request: FitRequest, columns: Columns, store: FittedClassifiers
    ) -> FitRequest:
        """Results that are single-label stay so, unless the user asks for something else."""
        if request.multi_label is not None or store.place_of(self.in_use, request.name(columns)):
            return request
        single = replace(request, multi_label=False)
        if not store.place_of(self.in_use, single.name(columns)):
            return request
        give_notice(
            f"Some examples have several labels, but the results in {self.out} are single-label, "
            "and so are this run's. Give --reclassify to make them multi-label, or --single-label "
            "to keep them so without this notice."
        )
        return single


def tell_of_void_threshold(results: Location, replaced: str) -> None:
    threshold = DecisionLog(results).read().rules.threshold
    if threshold and threshold.classifier_version == replaced:
        give_notice(
            f"The threshold for {threshold.precision:.0%} precision was measured on the previous "
            "classifier, so it is void for the new one's answers. Audit those to set another."
        )


def _can_gain_a_student(classifier: Classifier, fitter: Fitter) -> bool:
    return not classifier.has_student and len(fitter.sample()) >= FitConfig().min_corpus_records
