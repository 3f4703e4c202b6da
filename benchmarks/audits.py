"""Whether audits keep their promises, on a folder of tasks at default settings.

    python -m benchmarks.audits TASKS [--audits 200] [--size 300] [--answers FOLDER]

A task's classifier is fitted on `examples-0.csv` and answers the corpus. Each audit draws from the
corpus with replacement, and `corpus-answers.jsonl.gz` stands in for the person.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.accuracy import chosen_tasks, default_model, first_examples, read_lines
from benchmarks.tables import print_heading, print_row
from masm_ray import Classifier
from masm_ray.results.audits.counts import Tally, corrected_counts
from masm_ray.results.audits.shares import share_of
from masm_ray.results.audits.threshold import NEVER_FILED, Candidates, confidence_histogram
from masm_ray.text.terms import Array

PRECISIONS = (0.9, 0.95)
LARGE_CLASS = 0.05
GROUPS = 12  # The corpora have no dates, so runs of records stand in for months.
COPIES = 10_000  # To draw with replacement is to draw from many copies of the corpus.

type Outcomes = dict[str, list[float]]


def answers_of(task: Path, folder: Path | None) -> pa.Table:
    if folder and (folder / f"{task.name}.parquet").exists():
        return pq.read_table(folder / f"{task.name}.parquet")
    corpus = task / "corpus.jsonl.gz"
    with default_model(task, None) as model:
        classifier = Classifier.fit(first_examples(task / "examples-0.csv", 5), corpus, model=model)
        answers = classifier.predict([row["text"] for row in read_lines(corpus)])
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        pq.write_table(answers, folder / f"{task.name}.parquet")
    return answers


class Simulation:
    def __init__(self, task: Path, answers: pa.Table) -> None:
        label_of = {row["id"]: row["label"] for row in read_lines(task / "corpus-answers.jsonl.gz")}
        truth = [label_of[row["id"]] for row in read_lines(task / "corpus.jsonl.gz")]
        rows = answers.append_column("truth", [truth]).filter(pc.field("status") != "rejected")
        names = np.array([rows["label"].to_pylist(), rows["truth"].to_pylist()])
        self.classes, (self.predicted, self.true) = np.unique(names, return_inverse=True)
        self.is_right = self.predicted == self.true
        is_unknown = rows["status"].to_numpy() == "unknown"
        self.confidences = np.where(is_unknown, NEVER_FILED, rows["confidence"])
        self.groups = np.arange(len(rows)) * GROUPS // len(rows)
        self.histogram = confidence_histogram(self.confidences)
        self.whole = self.tally(np.arange(len(rows)))

    def tally(self, rows: Array) -> Tally:
        def count(labels: Array, rows: Array) -> Array:
            cells = self.groups[rows] * len(self.classes) + labels[rows]
            return np.bincount(cells, minlength=GROUPS * len(self.classes)).reshape(GROUPS, -1)

        true, right = count(self.true, rows), count(self.true, rows[self.is_right[rows]])
        records = true.sum(1, keepdims=True)
        return Tally(records, records, count(self.predicted, rows), true, right)

    def audit(self, rows: Array, outcomes: Outcomes) -> None:
        _, low, high = share_of(self.is_right[rows].sum(), len(rows))
        outcomes["accuracy"].append(self.is_right.mean())
        outcomes["accuracy covered"].append(bool(low <= self.is_right.mean() <= high))
        candidates = Candidates.of(self.histogram, self.confidences[rows], self.is_right[rows])
        for precision in PRECISIONS:
            index = candidates.lowest_safe(precision)
            filed = self.confidences >= (2 if index is None else candidates.thresholds[index])
            outcomes[f"filed at {precision:.0%}"].append(filed.mean())
            outcomes[f"promised {precision:.0%}"].append(bool(filed.any()))
            holds = bool(self.is_right[filed].sum() >= precision * filed.sum())
            outcomes[f"{precision:.0%} not broken"].append(holds)
            outcomes[f"{precision:.0%} kept, of promises"] += [holds] * int(filed.any())
        self._count(self.tally(rows), outcomes)

    def _count(self, sample: Tally, outcomes: Outcomes) -> None:
        rest = Tally(*(COPIES * own for own in self.whole))
        rest = rest._replace(decided=0 * rest.decided, true=0 * rest.true)
        by_class, by_group = corrected_counts(sample, rest, multi_label=False)
        for kind, estimate, whole, sampled in (
            ("classes", by_class, self.whole.pooled(), sample.pooled()),
            ("months", by_group, self.whole, sample),
        ):
            value, low, high = ((ends - sampled.true) / COPIES for ends in estimate)
            covers = (low.round(3) <= whole.true) & (whole.true <= high.round(3))
            is_large = whole.true > LARGE_CLASS * whole.records
            outcomes[f"large {kind} covered"] += covers[is_large].tolist()
            outcomes[f"small {kind} covered"] += covers[~is_large].tolist()
            alone = sampled.true * whole.records / sampled.records.clip(1)
            for name, own in {"raw": whole.predicted, "sample": alone, "corrected": value}.items():
                error = np.abs(own - whole.true).sum() / 2 / whole.records.sum()
                outcomes[f"{name} error, {kind}"].append(error)


def print_table(names: list[str], by_task: dict[str, Outcomes]) -> None:
    print_heading("%", *names)
    pooled = {name: [x for own in by_task.values() for x in own[name]] for name in names}
    for task, outcomes in (by_task | {"Pooled": pooled}).items():
        print_row(task, *(100 * np.mean(outcomes[n]) if outcomes[n] else "-" for n in names))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--audits", type=int, default=200)
    parser.add_argument("--size", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", help="the tasks to run")
    parser.add_argument("--answers", type=Path, help="a folder that keeps answers between runs")
    arguments = parser.parse_args()
    by_task: dict[str, Outcomes] = {}
    for task in chosen_tasks(arguments.tasks, arguments.only):
        simulation = Simulation(task, answers_of(task, arguments.answers))
        rng, by_task[task.name] = np.random.default_rng(arguments.seed), defaultdict(list)
        for rows in rng.integers(len(simulation.true), size=(arguments.audits, arguments.size)):
            simulation.audit(rows, by_task[task.name])
    names = list(by_task[task.name])
    print_table([name for name in names if "%" in name], by_task)
    print_table([name for name in names if "accuracy" in name or "covered" in name], by_task)
    print_table([name for name in names if "error" in name], by_task)


if __name__ == "__main__":
    main()
