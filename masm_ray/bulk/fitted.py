"""The classifier that `--examples` fits, kept beside the results so that later runs reuse it."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from masm_ray.classifier import Classifier
from masm_ray.classifier.inputs import read_example_set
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

    def fit(self, corpus: Pattern, columns: Columns, report: Callable[[str], None]) -> Classifier:
        return Classifier.fit(
            self.examples,
            corpus,
            self.labels,
            columns=columns,
            encoder=self.encoder,
            model=self.model,
            llm=self.llm,
            seed=self.seed,
            report=report,
        )

    def place_in(self, out: Location, columns: Columns) -> Location:
        """Named by what the examples say and by the settings, but not by the growing corpus."""
        examples = read_example_set(self.examples, self.labels, columns)
        # What is optional adds to the name only where it is used, so stored names stay valid.
        numbered = [
            (examples.class_numbers[labels[0]], text, *([] if by == Origin.PERSON else [by]))
            for text, labels, by, _ in examples.rows
        ]
        model = self.model and current_version(Location.of(self.model), "model")
        settings: list[object] = [self.encoder, model, self.seed, columns.text]
        settings += [self.llm.what_it_teaches] if self.llm else []
        content = [examples.classes, examples.descriptions, sorted(numbered), settings]
        return out / "_classifiers" / hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def drop_all_but(place: Location) -> None:
    for file in place.parent.list_files():
        if (
            _INDEX.fullmatch(file.location.relative_to(place.parent))
            and file.location.parent != place
        ):
            delete_bundle(file.location.parent, "classifier")
