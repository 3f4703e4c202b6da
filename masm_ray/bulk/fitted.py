"""The classifier that `--examples` fits, kept beside the results so that later runs reuse it."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from masm_ray.classifier import Classifier
from masm_ray.classifier.examples import ExampleSet
from masm_ray.classifier.inputs import read_example_set
from masm_ray.cluster.fitting import fitter
from masm_ray.cluster.placement import Gpu
from masm_ray.llm import LLM
from masm_ray.records import Columns, Origin
from masm_ray.records.files import Patterns
from masm_ray.storage import Location, Pattern
from masm_ray.storage.bundle import current_version, delete_bundle

_INDEX = re.compile(r"[0-9a-f]{16}/classifier\.json")


@dataclass(frozen=True)
class FitRequest:
    examples: Patterns | None = None
    labels: Patterns | None = None
    encoder: str | None = None
    model: Pattern | None = None
    seed: int = 0
    llm: LLM | None = None
    multi_label: bool | None = None

    def fit(
        self,
        corpus: Pattern,
        columns: Columns,
        report: Callable[[str], None],
        *,
        address: str | None = None,
        on_cluster: bool = False,
        start_gpu: bool = False,
    ) -> Classifier:
        """With `on_cluster`, fit as a Ray task if there is a cluster, on a GPU if one is free.

        `start_gpu` has the autoscaler add one if none is.
        """
        gpu = Gpu.START if start_gpu else Gpu.IF_FREE
        fit = fitter(address, gpu) if on_cluster else Classifier.fit
        return fit(
            self.examples,
            corpus,
            self.labels,
            columns=columns,
            encoder=self.encoder,
            model=self.model,
            llm=self.llm,
            multi_label=self.multi_label,
            seed=self.seed,
            report=report,
        )

    def example_set(self, columns: Columns) -> ExampleSet:
        return read_example_set(self.examples, self.labels, columns, self.multi_label)

    def place_in(self, out: Location, columns: Columns) -> Location:
        """Named by what the examples say and by the settings, but not by the growing corpus."""
        examples = self.example_set(columns)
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
        return out / "_classifiers" / hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def drop_all_but(place: Location) -> None:
    for file in place.parent.list_files():
        if (
            _INDEX.fullmatch(file.location.relative_to(place.parent))
            and file.location.parent != place
        ):
            delete_bundle(file.location.parent, "classifier")
