"""What a large language model's texts and labels add, from its recorded output.

    python -m benchmarks.llm TASKS [--given NAME ...] [--only NAME ...] [--validate]

A task is as in accuracy.py, with `corpus-answers.jsonl.gz`, `model-descriptions.csv`,
`model-invented.csv` and `model-labels.jsonl.gz`. `--written FOLDER` has a folder for each task, as
`masm describe` wrote it with another model.
"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, Self

import numpy as np

from benchmarks.accuracy import (
    calibration_error,
    chosen_tasks,
    first_examples,
    labelled,
    mean_percentages,
    print_scores,
    read_lines,
)
from masm_ray import Classifier, Columns
from masm_ray.classifier.consultant import Written
from masm_ray.classifier.examples import Example
from masm_ray.classifier.inputs import read_example_set
from masm_ray.model import Model
from masm_ray.records import Origin, read_labels

LABELS, DRAWS = 600, 3
GIVEN = ("no-llm", "names", "five", "recorded", "random", "chosen", "guessing", "small-model")


@dataclass(frozen=True)
class StandIn:
    """A language model that writes nothing, and labels as `answer` does."""

    answer: Callable[[str], str | None]
    labels: int = LABELS

    def consult(self, report: Callable[[str], None]) -> AbstractContextManager[Self]:
        return nullcontext(self)

    def write(self, *_: Any) -> dict[str, Written]:
        return {}

    def label(self, texts: Sequence[str], classes: Mapping[str, str | None]) -> list[str | None]:
        return list(map(self.answer, texts))

    def list_labels(self, *_: Any) -> list[list[str] | None]:
        raise TypeError("The recorded labels are one to a record.")


def written(descriptions: Path, invented: Path) -> list[Example]:
    """As `fit --llm` has them, where the descriptions are known to be a model's."""
    rows = [row for row in read_labels(descriptions).to_pylist() if row["description"]]
    described = [Example.describing(row["label"], row["description"]) for row in rows]
    return described + read_example_set(invented, None, Columns()).rows


def inputs(
    given: str, task: Path, draw: int, corpus: dict[str, str], other_model: Path | None
) -> tuple[list[Example], StandIn | None]:
    people = [Example(t, (label,)) for t, label in first_examples(task / f"examples-{draw}.csv", 5)]
    texts = written(task / "model-descriptions.csv", task / "model-invented.csv")
    rng, classes = Random(draw), sorted({str(row.labels[0]) for row in people})
    truth = corpus | {row.text: str(row.labels[0]) for row in people}
    by_model = partial(Example, origin=Origin.MODEL)
    match given:
        case "names":
            return texts, None
        case "five":
            return people + texts, None
        case "recorded":
            text_of = {row["id"]: row["text"] for row in read_lines(task / "corpus.jsonl.gz")}
            rows = read_lines(task / "model-labels.jsonl.gz")
            found = [by_model(text_of[row["id"]], (row["label"],)) for row in rows]
            return people + texts + [row for row in found if row.text in corpus], None
        case "random":
            new = sorted(corpus.keys() - {row.text for row in people})
            drawn = rng.sample(new, min(LABELS, len(new)))
            return people + texts + [by_model(text, (corpus[text],)) for text in drawn], None
        case "chosen":
            return people + texts, StandIn(truth.get)
        case "guessing":
            return people, StandIn(lambda _: rng.choice(classes))
        case "small-model":
            assert other_model, "give --written"
            folder = other_model / task.name
            return people + written(folder / "descriptions.csv", folder / "invented.csv"), None
    return people, None


def score(given: str, arguments: argparse.Namespace, task: Path, model: Model) -> dict[str, float]:
    corpus, draws = labelled(task / "corpus.jsonl.gz", task / "corpus-answers.jsonl.gz"), []
    for draw in range(arguments.draws):
        if arguments.validate:  # a third of the corpus is held back, and the test is never read
            people = {text for text, _ in first_examples(task / f"examples-{draw}.csv", 5)}
            test = dict([item for item in corpus.items() if item[0] not in people][draw::3])
        else:
            answers = {row["id"]: row["label"] for row in read_lines(task / "answers.jsonl.gz")}
            test = {row["text"]: answers[row["id"]] for row in read_lines(task / "test.jsonl.gz")}
        own = {t: c for t, c in corpus.items() if not (arguments.validate and t in test)}
        examples, llm = inputs(given, task, draw, own, arguments.written)
        classes = read_labels(task / "model-descriptions.csv")["label"].to_pylist()
        classifier = Classifier.fit(examples, list(own), classes, model=model, llm=llm, seed=draw)
        results = classifier.predict(list(test))
        right = np.array(results["label"].to_pylist()) == np.array(list(test.values()))
        confidence = results["confidence"].to_numpy()
        draws.append(
            {
                "accuracy": right.mean(),
                "calibration error": calibration_error(confidence, right),
                "mean confidence": confidence.mean(),
                "estimate": classifier.quality.accuracy or np.nan,
                "% unknown": np.mean(np.array(results["status"].to_pylist()) == "unknown"),
                "% to teacher": np.mean(np.array(results["answered_by"].to_pylist()) == "teacher"),
            }
        )
    return mean_percentages(draws)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--given", nargs="+", choices=GIVEN, default=GIVEN[:-1])
    parser.add_argument("--only", nargs="+", help="the tasks to run")
    parser.add_argument("--draws", type=int, default=DRAWS)
    parser.add_argument("--validate", action="store_true", help="score on corpus records")
    parser.add_argument("--written", type=Path, help="a small model's texts, for small-model")
    parser.add_argument("--vectors", type=Path, help="a folder that keeps embeddings between runs")
    arguments = parser.parse_args()
    for given in arguments.given:
        print(f"\n{given}\n")
        tasks = chosen_tasks(arguments.tasks, arguments.only)
        print_scores(tasks, arguments.vectors, partial(score, given, arguments))


if __name__ == "__main__":
    main()
