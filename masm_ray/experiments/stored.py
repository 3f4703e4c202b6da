"""A grid's folder. Each run's file says what made it, and counts only if today's code would."""

import csv
import hashlib
import io
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from fnmatch import fnmatch
from typing import Any, NamedTuple

from masm_ray.config import FitConfig
from masm_ray.encoders.hub import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from masm_ray.errors import MasmError
from masm_ray.experiments.grid import UNTRAINED, Run, variant_names
from masm_ray.methods import method_class
from masm_ray.storage import Location, MissingFileError, Pattern
from masm_ray.training.plan import Plan

FORMAT_VERSION = 2
# Raise it whenever a change to the methods, encoders, training or episodes changes results.
REVISION = 1

Result = dict[str, Any]
_REPORTS = ("tables.md", "results.csv", "*-curves.png", "*-tsne.png")
_OUTDATED_COLUMNS = ("ways", "shots", "queries", "mean", "margin")


def recipe(run: Run, given: Mapping[str, Any]) -> dict[str, Any]:
    """How today's code makes this run, with every default spelt out. Refuses a wrong setting."""
    sentences = f"{ENGLISH_ENCODER} or {MULTILINGUAL_ENCODER}"
    encoder = (run.reads_word_vectors and method_class(run.method).default_encoder) or sentences
    if run.variant == UNTRAINED:
        settings = asdict(FitConfig()) | Plan.of(run.method, encoder).method_options
    else:
        plan = Plan.of(run.method, encoder, settings=run.settings(given))
        settings = asdict(plan.config) | plan.method_options | plan.network_options
    made = {"revision": REVISION, "method": run.method, "encoder": encoder, "settings": settings}
    return dict(json.loads(json.dumps(made)))


class _Outdated(NamedTuple):
    reason: str
    scores: list[list[float]]


class RunFolder:
    """`results` has the runs that count, and `outdated` the others, by their path in `runs/`."""

    def __init__(self, out: Pattern) -> None:
        self.out = Location.of(out)
        self.results: dict[Run, Result] = {}
        self.outdated: dict[str, _Outdated] = {}
        self.files: dict[Run, Location] = {}
        runs = self.out / "runs"
        for file in (each.location for each in runs.list_files()):
            if not file.name.endswith(".json"):
                continue
            try:
                self._read(file, file.relative_to(runs))
            except ValueError, KeyError, TypeError, AttributeError:
                raise MasmError(
                    f"{file} is damaged: delete it, and that run is repeated."
                ) from None

    def _read(self, file: Location, path: str) -> None:
        result: Result = json.loads(file.read_bytes())
        if result["format_version"] > FORMAT_VERSION:
            raise MasmError(f"{file} is from a newer masm-ray.")
        figures = [[round(s[name], 4) for name in _OUTDATED_COLUMNS] for s in result["scores"]]
        if reason := _why_outdated(result):
            self.outdated[path] = _Outdated(reason, figures)
            return
        run = _run_of(result)
        if not isinstance(result["tested_on"], dict):
            raise TypeError
        self.results[run], self.files[run] = result, file

    def save(self, run: Run, given: Mapping[str, Any], result: Result) -> None:
        """The file's name depends on the recipe, so it never replaces an outdated run."""
        made = recipe(run, given)
        head = {
            "format_version": FORMAT_VERSION,
            "run": asdict(run),
            "given": given,
            "recipe": made,
        }
        content = json.dumps(head | result, ensure_ascii=False, separators=(",", ":"))
        (self.out / f"runs/{run.name}.{_short_digest(made)}.json").write_bytes(content.encode())

    def set_aside_outdated(self) -> Location:
        """List the outdated runs in their own folder, and move their tables and plots there."""
        folder = self.out / f"outdated/{_short_digest(sorted(self.outdated))}"
        # The list is written last, so that an interrupted move is finished by the next command.
        if not (listing := folder / "runs.csv").exists():
            for file in (each.location for each in self.out.list_files()):
                path = file.relative_to(self.out)
                if "/" not in path and any(fnmatch(path, report) for report in _REPORTS):
                    with suppress(MissingFileError):  # another command moved it first
                        (folder / path).write_bytes(file.read_bytes())
                        file.delete()
            text = io.StringIO()
            writer = csv.writer(text, lineterminator="\n")
            writer.writerow(["file", "ways", "shots", "queries", "accuracy", "ci95", "made_with"])
            for path, (reason, scores) in sorted(self.outdated.items()):
                writer.writerows([f"runs/{path}", *figures, reason] for figures in scores)
            listing.write_bytes(text.getvalue().encode())
        return folder


def _run_of(result: Result) -> Run:
    return Run(**result["run"] | {"tests": tuple(map(tuple, result["run"]["tests"]))})


def _why_outdated(result: Result) -> str | None:
    if result["format_version"] < FORMAT_VERSION or result["recipe"]["revision"] != REVISION:
        return "another revision of the methods"
    run, old = _run_of(result), result["recipe"]
    if run.variant in variant_names():
        with suppress(MasmError):
            new = recipe(run, result["given"])
            return None if new == old else f"another default for {differences(old, new)}"
    return "a method or setting that no longer exists"


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> str:
    """The names of what two recipes disagree on."""
    one, other = ({**each, "settings": None, **each["settings"]} for each in (first, second))
    return ", ".join(name for name in one | other if one.get(name) != other.get(name))


def _short_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]
