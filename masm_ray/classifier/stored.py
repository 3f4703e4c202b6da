"""The files of a classifier. Those of an older format are upgraded as they are read."""

import json
from collections.abc import Set
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import pyarrow as pa
from safetensors.numpy import load, save

from masm_ray.classifier import format_1, format_2
from masm_ray.classifier.examples import Example, ExampleSet, text_key
from masm_ray.config import FitConfig
from masm_ray.records import Columns, Origin
from masm_ray.storage.arrays import Arrays, to_arrays
from masm_ray.storage.bundle import Bundle, nested, unnested

if TYPE_CHECKING:
    from masm_ray.classifier.fitting import Stages

FORMAT_VERSION = 5
VECTORS_FILE, _MODEL_FOLDER = "features.safetensors", "model/"
_REFIT_FILE = "refit.json"  # only in a classifier that decisions or changes of class went into
_BEFORE_FORMAT_5 = {"multi_label": False, "nested": False}


@dataclass(frozen=True)
class StoredClassifier:
    """The files are never rewritten, since their hash is the version that results refer to."""

    files: Bundle

    @classmethod
    def of(
        cls,
        stages: Stages,
        examples: ExampleSet,
        config: FitConfig,
        columns: Columns,
        vectors: pa.Buffer,
    ) -> Self:
        model = stages.teacher.model
        summary = {
            "format": FORMAT_VERSION,
            "classes": examples.classes,
            "multi_label": examples.multi_label,
            "nested": stages.teacher.parent_calibrator is not None,
            "encoder": model.encoder.name,
            "method": model.method_name,
            "corpus_counts": stages.corpus_counts,
            "quality": asdict(stages.quality),
            "columns": {name: getattr(columns, name) for name in ("id", "text", "label", "parent")},
            "config": asdict(config),
        }
        student = to_arrays(stages.student, "student") | to_arrays(stages.deferral, "deferral")
        files = {
            "summary.json": _as_json(summary),
            "examples.json": _as_json(_examples_as_fields(examples)),
            "student.safetensors": pa.py_buffer(save(student)),
            "teacher.safetensors": pa.py_buffer(save(stages.teacher.to_arrays())),
            VECTORS_FILE: vectors,
        }
        return cls(files).with_model(model.to_bundle())

    def with_model(self, model_files: Bundle) -> Self:
        return type(self)(self.files | nested(_MODEL_FOLDER, model_files))

    def as_refit(self, given: ExampleSet, decided: Set[str]) -> Self:
        """With the examples that it started from, and only the `text_key` of each decision.

        A decision's text must go when its record does, and a classifier is never rewritten.
        """
        examples, summary = self.examples(), self.summary
        kept = [at for at, text in enumerate(examples.texts) if text_key(text) not in decided]
        numbers = {at + 1: number for number, at in enumerate(kept, 1)}
        suspects = [(numbers[n], *r) for n, *r in summary["quality"]["suspects"] if n in numbers]
        examples = replace(examples, rows=[examples.rows[at] for at in kept])
        refit = {"decided": sorted(decided), "classes": given.classes}
        files = {
            "summary.json": summary | {"quality": summary["quality"] | {"suspects": suspects}},
            "examples.json": _examples_as_fields(examples),
            _REFIT_FILE: refit | _examples_as_fields(given),
        }
        return type(self)(self.files | {name: _as_json(each) for name, each in files.items()})

    @property
    def model_files(self) -> Bundle:
        return unnested(_MODEL_FOLDER, self.files)

    @cached_property
    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = json.loads(self.files["summary.json"].to_pybytes())
        return format_1.SUMMARY_DEFAULTS | _BEFORE_FORMAT_5 | summary

    def config(self) -> FitConfig:
        settings = self.summary["config"]
        settings = format_2.settings(settings) if self.summary["format"] == 2 else settings
        return FitConfig(**settings | {k: tuple(v) for k, v in settings.items() if type(v) is list})

    def examples(self) -> ExampleSet:
        stored = json.loads(self.files["examples.json"].to_pybytes())
        stored = format_1.examples(stored) if self.summary["format"] == 1 else stored
        return self._example_set({"classes": self.summary["classes"]} | stored)

    def given_examples(self) -> ExampleSet:
        return self._example_set(self._refit) if self._refit else self.examples()

    def decided(self) -> set[str]:
        return set(self._refit.get("decided", ()))

    @cached_property
    def _refit(self) -> dict[str, Any]:
        file = self.files.get(_REFIT_FILE)
        return {} if file is None else json.loads(file.to_pybytes())

    def _example_set(self, stored: dict[str, Any]) -> ExampleSet:
        rows = [
            Example(r["text"], tuple(r["labels"]), Origin(r["origin"]), r["weight"])
            for r in stored["rows"]
        ]
        weights = stored.get("origin_weights", {})  # there were none before format 4
        weights = {Origin(origin): weight for origin, weight in weights.items()}
        kind = self.summary["multi_label"], stored.get("from_groups", False)
        return ExampleSet(stored["classes"], stored["descriptions"], rows, weights, *kind)

    def arrays(self, part: Literal["student", "teacher"]) -> Arrays:
        arrays = load(self.files[f"{part}.safetensors"].to_pybytes())
        upgrade = format_1.student if part == "student" else format_1.teacher
        return upgrade(arrays, self.summary) if self.summary["format"] == 1 else arrays


def _examples_as_fields(examples: ExampleSet) -> dict[str, Any]:
    return {
        "descriptions": examples.descriptions,
        "rows": [row._asdict() for row in examples.rows],
        "origin_weights": examples.origin_weights,
    } | ({"from_groups": True} if examples.from_groups else {})


def _as_json(content: dict[str, Any]) -> pa.Buffer:
    return pa.py_buffer(json.dumps(content, ensure_ascii=False, indent=1).encode())
