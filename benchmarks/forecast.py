"""The regression behind `FitConfig.forecast_coefficients`, on a folder of tasks.

    python -m benchmarks.forecast TASKS [--also FILE ...] [--draws 3] [--vectors FOLDER]

Each trial draws 1, 5 or 25 examples a class from a task's corpus, with their labels from
`corpus-answers.jsonl.gz`, and scores the teacher on the rest. No task's test record is read. A file
given with `--also` is one more corpus, read whole, as gzipped JSON Lines of `text` and `label`.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
import torch
from scipy.special import expit, logit

from benchmarks.accuracy import chosen_tasks, kept_vectors, labelled, read_lines
from benchmarks.tables import print_heading, print_row
from masm_ray import Columns, FitConfig
from masm_ray.classifier.cross_validation import cross_validate
from masm_ray.classifier.embedding_cache import EmbeddingCache
from masm_ray.classifier.fitting import encode_task
from masm_ray.classifier.forecast import forecast_signs
from masm_ray.classifier.inputs import read_example_set
from masm_ray.classifier.sample import sample_corpus
from masm_ray.encoders.hub import default_encoder
from masm_ray.model import Model
from masm_ray.text.terms import Array

SHOTS = (1, 5, 25)


@torch.no_grad()
def trial(
    model: Model, path: Path, corpus: dict[str, str], shots: int, seed: int
) -> tuple[Array, float]:
    """The signs that a fit can see, and the accuracy that it cannot."""
    config, seen, pairs = FitConfig(), Counter[str](), []
    sizes, texts = Counter(corpus.values()), Random(seed).sample(list(corpus), len(corpus))
    for text in texts:
        seen[label := corpus[text]] += 1
        if seen[label] <= min(shots, sizes[label] // 2):  # a small class keeps half for the test
            pairs.append((text, label))
    examples = read_example_set(pairs, list(sizes), Columns())
    # The sample is that of every trial, less the examples, so that the encoder reads it once.
    whole = sample_corpus(path, Columns(), 0, config)
    task, shown = encode_task(model, examples, whole, EmbeddingCache(model.encoder)), dict(pairs)
    kept = torch.tensor([row for row, text in enumerate(whole) if text not in shown])
    task = replace(task, unlabelled=task.unlabelled.take(kept))
    scorer, scores = model.method.adapt_and_score(task, config)
    held_out = cross_validate(model.method, scorer, task, examples.labelled_by_people, config)
    truth = [examples.class_numbers[corpus[text]] for text in task.unlabelled.texts.to_pylist()]
    accuracy = float(np.mean(scores.argmax(1).numpy() == truth))
    return forecast_signs(scorer, task, scores.numpy(), held_out), accuracy


def corpora(tasks: list[Path], files: list[Path]) -> Iterator[tuple[str, Path, dict[str, str]]]:
    """Each corpus's name, its file, and the label of each text."""
    for task in tasks:
        path = task / "corpus.jsonl.gz"
        yield task.name, path, labelled(path, task / "corpus-answers.jsonl.gz")
    for path in files:
        yield path.name.split(".")[0], path, {row["text"]: row["label"] for row in read_lines(path)}


def regress(signs: Array, accuracies: Array) -> Array:
    return np.linalg.lstsq(signs, logit(accuracies))[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--also", nargs="+", type=Path, default=[], help="more labelled corpora")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--only", nargs="+", help="the tasks to run")
    parser.add_argument("--vectors", type=Path, help="as for benchmarks.accuracy")
    arguments = parser.parse_args()
    trials = []
    for name, path, corpus in corpora(
        chosen_tasks(arguments.tasks, arguments.only), arguments.also
    ):
        model = Model.pretrained(default_encoder(list(corpus))).for_inference()
        with kept_vectors(model.encoder, arguments.vectors, name):
            for shots, seed in product(SHOTS, range(arguments.draws)):
                trials.append((name, *trial(model, path, corpus, shots, seed)))
    names, signs, accuracies = map(np.array, zip(*trials, strict=True))

    fitted = regress(signs, accuracies).round(2)
    print("forecast_coefficients:", fitted.tolist())
    print("Mean absolute error of the forecast, in points of accuracy:")
    print_heading(
        "Task", "Held-out examples alone", "The defaults", "Fitted to all", "Fitted to the rest"
    )
    errors = []
    for name in dict.fromkeys(names):
        own = names == name
        others = regress(signs[~own], accuracies[~own])
        candidates = np.array([(0, 1, 0, 0), FitConfig.forecast_coefficients, fitted, others])
        errors.append(100 * abs(expit(candidates @ signs[own].T) - accuracies[own]).mean(1))
        print_row(name, *errors[-1].tolist())
    print_row("Mean", *np.mean(errors, 0).tolist())


if __name__ == "__main__":
    main()
