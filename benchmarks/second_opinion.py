"""What `masm decide --llm` gains, with a model's recorded labels standing in for the model.

    python -m benchmarks.second_opinion TASKS [--share 0.2] [--classifiers FOLDER]

A task's classifier is fitted on `examples-0.csv` and the corpus. The results are its answers for
the records of `model-labels.jsonl.gz`, and `corpus-answers.jsonl.gz` says which are right.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy import chosen_tasks, first_examples, read_lines
from benchmarks.llm import StandIn
from benchmarks.tables import print_heading, print_row
from masm_ray import Classifier, read_results
from masm_ray.bulk import BulkJob
from masm_ray.results.second_opinion import ask_second_opinion
from masm_ray.storage import Location


class Recorded:
    model = "recorded"

    def __init__(self, answers: dict[str, str], budget: int) -> None:
        self._stand_in, self.budget = StandIn(answers.get), budget

    def consult(self, report: Any, **_: Any) -> Any:
        return self._stand_in.consult(report)


def classifier_of(task: Path, folder: Path | None) -> Classifier:
    if folder and (folder / task.name).exists():
        return Classifier.load(folder / task.name)
    fitted = Classifier.fit(first_examples(task / "examples-0.csv", 5), task / "corpus.jsonl.gz")
    if folder:
        fitted.save(folder / task.name)
    return fitted


def accuracies(task: Path, classifier: Classifier, share: float) -> list[float]:
    """Before and after the second opinions, and of the model on every record."""
    truth = {row["id"]: row["label"] for row in read_lines(task / "corpus-answers.jsonl.gz")}
    said = {row["id"]: row["label"] for row in read_lines(task / "model-labels.jsonl.gz")}
    records = [row for row in read_lines(task / "corpus.jsonl.gz") if row["id"] in said]
    llm: Any = Recorded({r["text"]: said[r["id"]] for r in records}, round(share * len(records)))
    with tempfile.TemporaryDirectory() as folder:
        inbox, out = Path(folder, "records.jsonl"), Location.of(f"{folder}/results")
        inbox.write_text("".join(json.dumps(row) + "\n" for row in records))

        def accuracy() -> float:
            rows = read_results(out, ["id", "label"]).to_pylist()
            return 100 * float(np.mean([row["label"] == truth[row["id"]] for row in rows]))

        BulkJob(inbox, out, use_ray=False).run(classifier)
        before = accuracy()
        ask_second_opinion(out, llm)
        after = accuracy()
    return [before, after, after - before, 100 * np.mean([said[id] == truth[id] for id in said])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--share", type=float, default=0.2)
    parser.add_argument("--only", nargs="+", help="the tasks to run")
    parser.add_argument("--classifiers", type=Path, help="a folder that keeps them between runs")
    arguments, rows = parser.parse_args(), []
    print_heading("Task", "Before", "After", "Gain", "The model on every record")
    for task in chosen_tasks(arguments.tasks, arguments.only):
        rows.append(accuracies(task, classifier_of(task, arguments.classifiers), arguments.share))
        print_row(task.name, *rows[-1])
    print_row("Mean", *np.mean(rows, 0))


if __name__ == "__main__":
    main()
