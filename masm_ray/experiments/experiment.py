"""A grid's runs and their results, with a file for each run, so that it can stop and resume."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import cache
from typing import Any, cast

from masm_ray.errors import MasmError
from masm_ray.experiments.grid import UNTRAINED, Run
from masm_ray.experiments.trial import Conditions, DataSet, run_trial
from masm_ray.methods import method_class
from masm_ray.records.formats import is_readable
from masm_ray.storage import Location, Pattern
from masm_ray.training.plan import Plan

FORMAT_VERSION = 1
Result = dict[str, Any]
_SPLITS = ".splits.json"


def find_data_sets(folder: Pattern, only: Sequence[str] = ()) -> dict[str, DataSet]:
    """A data set is a `NAME.splits.json`, one file `NAME.*` of records, and perhaps `NAME.vec`."""
    root = Location.of(folder)
    files = {file.location.relative_to(root): file.location for file in root.list_files()}
    names = sorted(name.removesuffix(_SPLITS) for name in files if name.endswith(_SPLITS))
    if missing := sorted(set(only) - set(names)) or ([] if names else ["NAME"]):
        raise MasmError(f"{root} has no {missing[0]}{_SPLITS}.")
    sets = {}
    for name in only or names:
        own = [file for path, file in files.items() if path.startswith(f"{name}.")]
        records = [file for file in own if is_readable(file) and not file.name.endswith(_SPLITS)]
        if len(records) != 1:
            raise MasmError(f"{root} needs one file of records for {name}, and has {len(records)}.")
        sets[name] = DataSet(records[0], files[name + _SPLITS], files.get(f"{name}.vec"))
    return sets


class Experiment:
    def __init__(
        self, runs: Sequence[Run], sets: dict[str, DataSet], conditions: Conditions, out: Pattern
    ) -> None:
        self.runs, self.sets, self.conditions, self.out = runs, sets, conditions, Location.of(out)
        self._digest = cache(_digest)
        for run in runs:
            if run.variant != UNTRAINED:  # refuses a wrong setting before any work
                encoder = method_class(run.method).default_encoder or ""
                Plan.of(run.method, encoder, settings={**conditions.settings, **run.settings})
        stored = {file.location.relative_to(self.out) for file in self.out.list_files()}
        self.results = {
            run: result
            for run in runs
            if _path_of(run) in stored and (result := self._load(run)) is not None
        }

    @property
    def waiting(self) -> list[Run]:
        return [run for run in self.runs if run not in self.results]

    def run(
        self,
        *,
        use_ray: bool = True,
        address: str | None = None,
        workers: int | None = None,
        report: Callable[[str], None] = lambda message: None,
    ) -> None:
        jobs = [(run, self.sets[run.data], self.conditions) for run in self.waiting]
        finished: Iterator[tuple[Run, Result]] = ((job[0], run_trial(*job)) for job in jobs)
        if use_ray and jobs:
            from masm_ray.experiments.ray_tasks import run_trials_on_ray

            finished = run_trials_on_ray(jobs, address, workers)
        for run, result in finished:
            self._save(run, result)
            report(f"{len(self.results)} of {len(self.runs)}: {run.name}")

    def _save(self, run: Run, result: Result) -> None:
        result = {"format_version": FORMAT_VERSION, "tests": run.tests} | result
        content = json.dumps(result | {"fingerprint": self._fingerprint(run)}, ensure_ascii=False)
        (self.out / _path_of(run)).write_bytes(content.encode())
        self.results[run] = json.loads(content)

    def _load(self, run: Run) -> Result | None:
        file = self.out / _path_of(run)
        try:
            result: Result = json.loads(file.read_bytes())
            if result["format_version"] > FORMAT_VERSION:
                raise MasmError(f"{file} is from a newer masm-ray.")
            other = [k for k, v in self._fingerprint(run).items() if result["fingerprint"][k] != v]
        except ValueError, KeyError, TypeError:
            raise MasmError(f"{file} is damaged: delete it, and that run is repeated.") from None
        if other:
            raise MasmError(f"{file} was made with other {other[0]}: choose another --out.")
        return result if set(run.tests) <= set(map(tuple, result["tests"])) else None

    def _fingerprint(self, run: Run) -> dict[str, Any]:
        data = self.sets[run.data]
        shared = asdict(self.conditions)
        if vectors := data.own_vectors or shared["vectors"]:
            shared["vectors"] = str(vectors).rpartition("/")[2]
        return shared | {"data": self._digest(data.records), "splits": self._digest(data.splits)}


def _path_of(run: Run) -> str:
    return f"runs/{run.name}.json"


def _digest(file: Location) -> str:
    with file.open_input() as stream:
        return hashlib.file_digest(cast(Any, stream), "sha256").hexdigest()
