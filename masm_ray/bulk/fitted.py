"""The classifiers that `--examples` fits, kept beside the results so that later runs reuse them."""

import hashlib
import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

from masm_ray.classifier import Classifier
from masm_ray.classifier.examples import ExampleSet
from masm_ray.classifier.inputs import read_example_set
from masm_ray.classifier.sample import Corpus
from masm_ray.cluster.fitting import fitter
from masm_ray.cluster.placement import Gpu
from masm_ray.evaluation.refit import Feedback, Fitter
from masm_ray.llm import LLM
from masm_ray.records import Columns, Origin
from masm_ray.records.files import Patterns
from masm_ray.results.decisions import DecisionLog
from masm_ray.storage import Location, Pattern
from masm_ray.storage.bundle import current_version, delete_bundle, saved_versions

_INDEX = re.compile(r"[0-9a-f]{16}(-\w+)?/classifier\.json")


@dataclass(frozen=True)
class FitRequest:
    examples: Patterns | None = None
    labels: Patterns | None = None
    encoder: str | None = None
    model: Pattern | None = None
    seed: int = 0
    llm: LLM | None = None
    multi_label: bool | None = None

    def fitter(
        self,
        corpus: Corpus | None,
        columns: Columns,
        report: Callable[[str], None],
        *,
        address: str | None = None,
        on_cluster: bool = False,
        start_gpu: bool = False,
    ) -> Fitter:
        """With `on_cluster`, it fits as a Ray task if there is a cluster, on a GPU if one is free.

        `start_gpu` has the autoscaler add one if none is.
        """
        gpu = Gpu.START if start_gpu else Gpu.IF_FREE
        settings = {name: getattr(self, name) for name in ("encoder", "model", "llm", "seed")}
        fit = fitter(address, gpu) if on_cluster else Classifier.fit
        return Fitter(corpus, settings | {"columns": columns, "report": report}, fit)

    def example_set(self, columns: Columns) -> ExampleSet:
        return read_example_set(self.examples, self.labels, columns, self.multi_label)

    def name(self, columns: Columns, feedback: Feedback | None = None) -> str:
        """By what the examples say and by the settings, but not by the growing corpus.

        What the `feedback` makes of the examples follows after a dash.
        """
        given = self.example_set(columns)
        taught = feedback.applied_to(given) if feedback else given
        names = (self._digest(examples, columns) for examples in (given, taught))
        return "-".join(dict.fromkeys(names))

    def _digest(self, examples: ExampleSet, columns: Columns) -> str:
        # What is optional adds to the name only where it is used, so stored names stay valid.
        numbered = []
        for text, labels, by, _ in examples.rows:
            first, *others = sorted(examples.class_numbers[label] for label in labels)
            origin = [] if by == Origin.PERSON else [by]
            numbered.append((first, text, *origin, *map(str, others)))
        model = self.model and current_version(Location.of(self.model), "model")
        settings: list[object] = [self.encoder, model, self.seed, columns.text]
        settings += [self.llm.what_it_teaches] if self.llm else []
        settings += ["multi-label"] if examples.multi_label else []
        content = [examples.classes, examples.descriptions, sorted(numbered), settings]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


class FittedClassifiers:
    """Those of a folder of results, each under its `FitRequest.name`."""

    def __init__(self, results: Location) -> None:
        self.folder = results / "_classifiers"

    def place_of(self, version: str, name: str = "") -> Location | None:
        """The folder that has this version, among those whose names start with `name`."""
        found = (place for place, versions in self._versions.items() if version in versions)
        return next((place for place in found if place.name.startswith(name)), None)

    def load(self, version: str, *elsewhere: Location) -> Classifier | None:
        """This version, if it is kept here or in one of the other folders."""
        others = (each for each in elsewhere if version in saved_versions(each, "classifier"))
        place = self.place_of(version) or next(others, None)
        return Classifier.load(place, version) if place else None

    def keep_only(self, versions: Collection[str]) -> None:
        for place, own in self._versions.items():
            if not any(version in versions for version in own):
                delete_bundle(place, "classifier")

    @cached_property
    def _versions(self) -> dict[Location, list[str]]:
        files = (file.location for file in self.folder.list_files())
        places = (file.parent for file in files if _INDEX.fullmatch(file.relative_to(self.folder)))
        return {place: saved_versions(place, "classifier") for place in places}


def feedback_in(results: Location) -> Feedback:
    log = DecisionLog(results)
    return Feedback(log.examples(), log.examples(audited=True), log.read().rules.renamed)
