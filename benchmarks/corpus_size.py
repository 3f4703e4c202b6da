"""Accuracy at the default effort as one task's corpus grows. Each corpus holds the smaller ones.

    python -m benchmarks.corpus_size TASK [--sizes 300 1000 ...] [--set NAME=VALUE ...]

`--validate` is as for benchmarks.conditions.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.accuracy import default_model
from benchmarks.conditions import shuffled_records
from benchmarks.tables import print_heading, print_row
from masm_ray import Classifier, FitConfig


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("--sizes", nargs="+", type=int, default=[0, 300, 1000, 3000, 10_000, 10**5])
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--validate", action="store_true", help="read no test record")
    parser.add_argument("--set", nargs="+", default=[], help="settings of the fits")
    parser.add_argument("--vectors", type=Path, help="as for benchmarks.accuracy")
    arguments = parser.parse_args()
    pairs = (pair.split("=") for pair in arguments.set)
    config = FitConfig.checked({name: json.loads(value) for name, value in pairs})
    draws = [
        shuffled_records(arguments.task, n, arguments.validate) for n in range(arguments.draws)
    ]
    print_heading("Corpus records", "Accuracy", "% to teacher")
    with default_model(arguments.task, arguments.vectors) as model:
        for size in arguments.sizes:
            scores = []
            for examples, corpus, test in draws:
                given, (texts, truth) = [text for text, _ in corpus[:size]], zip(*test, strict=True)
                answers = Classifier.fit(examples, given, model=model, config=config).predict(texts)
                right = answers["label"].to_numpy() == np.array(truth)
                scores.append(
                    [right.mean(), np.mean(answers["answered_by"].to_numpy() == "teacher")]
                )
            print_row(f"{len(given):,}", *(100 * np.mean(scores, 0)).tolist())


if __name__ == "__main__":
    main()
