"""What each step of the default teacher adds, on a folder of tasks.

python -m benchmarks.ablation TASKS [--vectors FOLDER]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.accuracy import (
    chosen_tasks,
    first_examples,
    labelled,
    mean_percentages,
    print_scores,
)
from masm_ray import Columns, FitConfig
from masm_ray.classifier.embedding_cache import EmbeddingCache
from masm_ray.classifier.fitting import TaskEncoder
from masm_ray.classifier.inputs import read_example_set
from masm_ray.classifier.sample import sample_corpus
from masm_ray.episodes.task import Encoded
from masm_ray.methods.adaptive import Adaptive
from masm_ray.model import Model

STEPS = ("centre_names", "stretch")
EVEN_SHARES = FitConfig(prior_weight_in_training=0, prior_weight_in_answers=0)


def score_ablations(task: Path, model: Model) -> dict[str, float]:
    """The teacher's accuracy with all its steps, and with each switched off."""
    test = labelled(task / "test.jsonl.gz", task / "answers.jsonl.gz")
    records, draws = Encoded.by(model.encoder, list(test)), []
    sample = sample_corpus(task / "corpus.jsonl.gz", Columns(), 0, FitConfig())
    for path in sorted(task.glob("examples-*.csv")):
        examples = read_example_set(first_examples(path, 5), None, Columns())
        whole = TaskEncoder(model, EmbeddingCache(model.encoder)).task(examples, sample)
        alone = replace(whole, unlabelled=whole.unlabelled.take(torch.arange(0)))
        trials = {"all": ({}, whole), "no corpus": (dict[str, bool](), alone)}
        trials |= {f"no {step}": ({step: False}, whole) for step in STEPS}
        trials["no class shares"] = ({}, whole)
        draws.append(dict[str, float]())
        for name, (options, posed) in trials.items():
            method = Adaptive(model.encoder.dimension, **options)
            config = EVEN_SHARES if name == "no class shares" else FitConfig()
            predicted = method.adapt_and_score(posed, config)[0].score(records).argmax(1)
            draws[-1][name] = np.mean(np.array(examples.classes)[predicted] == list(test.values()))
    return mean_percentages(draws)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--only", nargs="+", help="the tasks to run")
    parser.add_argument("--vectors", type=Path, help="as for benchmarks.accuracy")
    arguments = parser.parse_args()
    print_scores(chosen_tasks(arguments.tasks, arguments.only), arguments.vectors, score_ablations)


if __name__ == "__main__":
    main()
