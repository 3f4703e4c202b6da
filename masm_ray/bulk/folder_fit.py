"""A folder of results as a source for `masm fit`: its decisions, its classes and its inputs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from masm_ray.bulk.fitted import FittedClassifiers, feedback_in
from masm_ray.classifier import Classifier
from masm_ray.classifier.examples import ExampleSet
from masm_ray.classifier.inputs import read_example_set
from masm_ray.errors import MasmError
from masm_ray.evaluation.refit import Feedback
from masm_ray.notices import give_notice
from masm_ray.records import Columns
from masm_ray.results.classes import classes_of, is_multi_label
from masm_ray.results.folder import ResultFolder
from masm_ray.results.inputs import columns_of
from masm_ray.results.snapshot import ResultsSnapshot
from masm_ray.storage import Location, search_root
from masm_ray.tasks import REQUESTS_AT_ONCE, in_threads


@dataclass(frozen=True)
class FolderFit:
    results: Location

    @classmethod
    def among(cls, paths: list[Location]) -> Self | None:
        folders = [path for path in paths if _holds_results(path)]
        if len(folders) > 1:
            raise MasmError("Give one folder of results, since each has its own class names.")
        return cls(folders[0]) if folders else None

    @cached_property
    def feedback(self) -> Feedback:
        return feedback_in(self.results)

    def in_use(self, *elsewhere: Location) -> Classifier | None:
        """The classifier that answers there, if it is kept there or in one of these folders."""
        version = self._snapshot.manifest.classifier_version
        return FittedClassifiers(self.results).load(version, *elsewhere)

    def examples(self, multi_label: bool | None) -> ExampleSet:
        """Those that `masm classify --examples` was given, or else only the classes' names."""
        own = self.in_use()
        given = own.given_examples if own else None
        if given and multi_label in (None, given.multi_label):
            return given
        classes = classes_of(self.results, self._snapshot.history)
        mode = is_multi_label(self.results) if multi_label is None else multi_label
        return read_example_set(given and given.rows, classes, Columns(), mode)

    def inputs(self) -> list[Location] | None:
        """The input files that are still there."""
        places = [Location(entry.path) for entry in self._snapshot.manifest.inputs]
        files = in_threads(Location.as_file, places, REQUESTS_AT_ONCE)
        found = [file.location for file in files if file]
        if gone := len(places) - len(found):
            give_notice(f"The corpus lacks {gone:,} inputs of {self.results}, which are gone.")
        return found or None

    def columns(self, named: Columns) -> Columns:
        """With the names that its runs used, where the user gave none."""
        own = columns_of(self._snapshot.manifest)
        return replace(named.or_else(own), encoding=named.encoding or own.encoding)

    @cached_property
    def _snapshot(self) -> ResultsSnapshot:
        return ResultsSnapshot(self.results)


def _holds_results(path: Location) -> bool:
    is_folder = search_root(path) == path and not path.as_file()
    return is_folder and ResultFolder(path).generation() > 0
