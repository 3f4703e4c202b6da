"""A grid's runs and their results, with a file for each run, so that it can stop and resume."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, cast

from masm_ray.errors import MasmError
from masm_ray.experiments.grid import Conditions, Run
from masm_ray.experiments.sharing import DataSet
from masm_ray.experiments.stored import Result, RunFolder, differences, recipe
from masm_ray.experiments.trial import run_trial
from masm_ray.records.formats import is_readable
from masm_ray.storage import Location, Pattern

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
    """Refuses wrong settings, and a folder of runs that these could not be compared with."""

    def __init__(
        self, runs: Sequence[Run], sets: dict[str, DataSet], conditions: Conditions, out: Pattern
    ) -> None:
        self.sets, self.conditions, self.folder = sets, conditions, RunFolder(out)
        self._digest, self._total = cache(_digest), len(runs)
        for run in runs:
            recipe(run, conditions.settings)
        self._check_folder(runs)
        tested = {run.name: run.tests for run in self.folder.results}
        # A run that lacks a shape is repeated, with the shapes that it has.
        self.waiting = [
            replace(run, tests=tuple(dict.fromkeys(tested.get(run.name, ()) + run.tests)))
            for run in runs
            if not set(run.tests) <= set(tested.get(run.name, ()))
        ]

    def run(
        self,
        *,
        use_ray: bool = True,
        address: str | None = None,
        workers: int | None = None,
        report: Callable[[str], None] = lambda message: None,
    ) -> dict[Run, Result]:
        """Return all of the folder's runs that count, including those of other commands."""
        if outdated := self.folder.outdated:
            report(
                f"Runs made by another version of the methods: {len(outdated):,}. They are kept, "
                "but left out of the tables, and those that you ask for are run again. Their "
                f"figures are in {self.folder.set_aside_outdated()}"
            )
        report(f"{len(self.waiting):,} of {self._total:,} runs are still to do")
        jobs = [
            (run, self.sets[run.data], self.conditions, self._version(run.data))
            for run in self.waiting
        ]
        finished: Iterator[tuple[Run, Result]] = ((job[0], run_trial(*job)) for job in jobs)
        if use_ray and jobs:
            from masm_ray.experiments.ray_tasks import run_trials_on_ray

            finished = run_trials_on_ray(jobs, address, workers)
        for done, (run, result) in enumerate(finished, self._total - len(jobs) + 1):
            stored = {"tested_on": self._tested_on(run)} | result
            self.folder.save(run, self.conditions.settings, stored)
            report(f"{done} of {self._total}: {run.name}")
        self.folder = RunFolder(self.folder.out)
        self._check_folder(self.waiting)  # another command may have added to it meanwhile
        return self.folder.results

    def _check_folder(self, runs: Sequence[Run]) -> None:
        """All runs share their episodes, a set's runs its files, and a variant's its settings."""
        asked = {(run.data, run.variant) for run in runs}
        on_words = {run.data for run in runs if run.reads_word_vectors}
        for run, result in self.folder.results.items():
            ours = self._tested_on(run)
            if run.data not in on_words:
                ours.pop("vectors", None)
            other = ", ".join(k for k, value in ours.items() if result["tested_on"].get(k) != value)
            if not other and (run.data, run.variant) in asked:
                changed = differences(result["recipe"], recipe(run, self.conditions.settings))
                other = changed and f"settings ({changed})"
            if other:
                file = self.folder.files[run]
                raise MasmError(f"{file} was made with other {other}: choose another --out.")

    def _tested_on(self, run: Run) -> dict[str, Any]:
        facts = {"episodes": self.conditions.episodes, "split": self.conditions.split}
        if run.data in self.sets:
            data, splits, vectors = self._version(run.data)
            facts |= {"data": data, "splits": splits}
            if run.reads_word_vectors:
                facts["vectors"] = vectors
        return facts

    def _version(self, name: str) -> tuple[str, str, str | None]:
        """Digests of the set's records, splits and vectors. Vectors on the hub go by their name."""
        data = self.sets[name]
        vectors = str(data.own_vectors or self.conditions.vectors or "") or None
        if vectors and (file := Location.of(vectors)).as_file():
            vectors = self._digest(file)
        return self._digest(data.records), self._digest(data.splits), vectors


def _digest(file: Location) -> str:
    with file.open_input() as stream:
        return hashlib.file_digest(cast(Any, stream), "sha256").hexdigest()
