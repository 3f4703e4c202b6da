"""The estimate, novelty, suggestions and many examples, on a folder of tasks at default settings.

    python -m benchmarks.clerk TASKS [--draws 3]

`corpus-answers.jsonl.gz` stands in for the person who labels more records.
"""

import argparse
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.accuracy import (
    chosen_tasks,
    first_examples,
    labelled,
    mean_percentages,
    print_scores,
)
from masm_ray import Classifier
from masm_ray.model import Model

MORE_EXAMPLES, MANY_EXAMPLES = 5, 40


def score_draw(task: Path, draw: int, model: Model) -> dict[str, float]:
    path = task / "corpus.jsonl.gz"
    corpus = labelled(path, task / "corpus-answers.jsonl.gz")
    test = labelled(task / "test.jsonl.gz", task / "answers.jsonl.gz")
    texts, truth, rng = list(test), np.array(list(test.values())), Random(draw)
    examples = first_examples(task / f"examples-{draw}.csv", 5)

    def fitted_with(more: list[str]) -> Classifier:
        return Classifier.fit(examples + [(t, corpus[t]) for t in more], path, model=model)

    def accuracy_of(classifier: Classifier) -> float:
        return float(np.mean(truth == classifier.predict(texts)["label"].to_numpy()))

    def estimate_error(classifier: Classifier) -> float:
        return abs((classifier.quality.accuracy or 0) - accuracy_of(classifier))

    base = fitted_with([])
    answers = base.predict(texts)
    right, confidence = truth == answers["label"].to_numpy(), answers["confidence"].to_numpy()
    left_out = rng.sample(base.class_names, len(base.class_names) // 4)
    fewer = Classifier.fit(
        [pair for pair in examples if pair[1] not in left_out], path, model=model
    )
    count, shuffled = MORE_EXAMPLES * len(base.class_names), rng.sample(list(corpus), len(corpus))
    taken, many = Counter(label for _, label in examples), []
    for text in shuffled:
        taken[corpus[text]] += 1
        many += [text] * (taken[corpus[text]] <= MANY_EXAMPLES)
    known, labels = zip(*examples, *((text, corpus[text]) for text in many), strict=True)
    peer = LogisticRegression(alpha=0.01, max_iter=1000).fit(model.encoder.embed(known), labels)
    suggested = fitted_with(base.suggest(path, count))
    return {
        "accuracy": right.mean(),
        "estimate's error": estimate_error(base),
        "after suggest": estimate_error(suggested),
        "surer half": right[np.argsort(confidence)[len(right) // 2 :]].mean(),
        "% unknown": np.mean(answers["status"].to_numpy() == "unknown"),
        "AUROC": roc_auc_score(np.isin(truth, left_out), fewer.predict(texts)["novelty"]),
        "suggested gain": accuracy_of(suggested) - right.mean(),
        "random gain": accuracy_of(fitted_with(shuffled[:count])) - right.mean(),
        "40 a class": accuracy_of(fitted_with(many)),
        "encoder + LR": np.mean(truth == peer.predict(model.encoder.embed(texts))),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--only", nargs="+", help="the tasks to run")
    parser.add_argument("--vectors", type=Path, help="as for benchmarks.accuracy")
    arguments = parser.parse_args()

    def score_task(task: Path, model: Model) -> dict[str, float]:
        return mean_percentages([score_draw(task, draw, model) for draw in range(arguments.draws)])

    print_scores(chosen_tasks(arguments.tasks, arguments.only), arguments.vectors, score_task)


if __name__ == "__main__":
    main()
