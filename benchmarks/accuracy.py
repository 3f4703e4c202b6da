"""Accuracy on a folder of tasks, beside prototypes and logistic regression.

    python -m benchmarks.accuracy TASKS [--shots 5] [--only NAME ...]

A task is a folder of `examples-N.csv` (one a draw), `corpus.jsonl.gz`, `test.jsonl.gz` and
`answers.jsonl.gz`. Nothing is fitted on the test records.
"""

import argparse
import gzip
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import normalize

from benchmarks.tables import print_heading, print_row
from masm_ray import Classifier, Columns, Effort
from masm_ray.encoders.base import Encoder
from masm_ray.encoders.hub import ENGLISH_ENCODER, default_encoder
from masm_ray.model import Model
from masm_ray.records import read_examples
from masm_ray.text.class_names import describe_class
from masm_ray.text.terms import Array


def read_lines(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def labelled(records: Path, answers: Path) -> dict[str, str]:
    label_of = {row["id"]: row["label"] for row in read_lines(answers)}
    return {row["text"]: label_of[row["id"]] for row in read_lines(records)}


def remember_vectors(encoder: Encoder, cache: dict[str, torch.Tensor]) -> None:
    """Draws share a corpus, and a text's vector never depends on its batch: embed each once."""
    embed = encoder.embed

    def remembering(texts: Sequence[str]) -> torch.Tensor:
        new = [text for text in dict.fromkeys(texts) if text not in cache]
        cache.update(zip(new, embed(new), strict=True))
        return torch.stack([cache[text] for text in texts]) if texts else embed([])

    encoder.embed = remembering  # type: ignore[method-assign]


@contextmanager
def kept_vectors(encoder: Encoder, folder: Path | None, name: str) -> Iterator[None]:
    """`remember_vectors`, and between runs too if there is a folder."""
    file = folder / f"{name}.pt" if folder else None
    cache = torch.load(file) if file and file.exists() else {}
    remember_vectors(encoder, cache)
    yield
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        torch.save(cache, file)


def first_examples(path: Path, shots: int) -> list[tuple[str, str]]:
    seen: Counter[str] = Counter()
    pairs = []
    for row in read_examples(path, Columns()).to_pylist():
        seen[row["label"]] += 1
        if seen[row["label"]] <= shots:
            pairs.append((row["text"], row["label"]))
    return pairs


def calibration_error(confidence: Array, right: Array, weights: Array | None = None) -> float:
    """The expected calibration error, over ten bins."""
    weights = np.ones(len(right)) if weights is None else weights
    bins = (10 * confidence).astype(int).clip(max=9)
    return float(np.abs(np.bincount(bins, weights * (confidence - right))).sum() / weights.sum())


def nearest_prototypes(model: Model, examples: list[tuple[str, str]], texts: list[str]) -> Array:
    """The baseline that knows the class names too: each is one more example of its class."""
    classes = sorted({label for _, label in examples})
    known, labels = zip(*examples, *((describe_class(c, None), c) for c in classes), strict=True)
    members = torch.tensor([[float(label == name) for label in labels] for name in classes])
    prototypes = normalize(members @ model.encoder.embed(known))
    return np.array(classes)[(model.encoder.embed(texts) @ prototypes.T).argmax(1).numpy()]


def score_task(task: Path, model: Model, shots: int) -> dict[str, float]:
    corpus = [row["text"] for row in read_lines(task / "corpus.jsonl.gz")]
    answers = {row["id"]: row["label"] for row in read_lines(task / "answers.jsonl.gz")}
    test = read_lines(task / "test.jsonl.gz")
    texts, truth = [row["text"] for row in test], np.array([answers[row["id"]] for row in test])

    analyzer = "word" if model.encoder.name == ENGLISH_ENCODER else "char"
    tfidf = TfidfVectorizer(analyzer=analyzer, ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    peers = {"encoder + LR": model.encoder.embed, "TF-IDF + LR": tfidf.fit(corpus).transform}

    draws = []
    for path in sorted(task.glob("examples-*.csv")):
        examples = first_examples(path, shots)
        classifier = Classifier.fit(examples, task / "corpus.jsonl.gz", model=model)
        results = {effort: classifier.predict(texts, effort) for effort in Effort}
        predicted = {str(effort): table["label"].to_pylist() for effort, table in results.items()}
        known, labels = zip(*examples, strict=True)
        for name, features in peers.items():
            peer = LogisticRegression(alpha=0.01, max_iter=1000).fit(features(known), labels)
            predicted[name] = peer.predict(features(texts))
        predicted["prototypes"] = nearest_prototypes(model, examples, texts)
        scores = {name: np.mean(truth == np.array(own)) for name, own in predicted.items()}
        confidence = results[Effort.BALANCED]["confidence"].to_numpy()
        right = truth == np.array(predicted[Effort.BALANCED])
        scores["calibration error"] = calibration_error(confidence, right)
        answerers = np.array(results[Effort.BALANCED]["answered_by"].to_pylist())
        draws.append(scores | {"% to teacher": np.mean(answerers == "teacher")})
    return mean_percentages(draws)


def mean_percentages(draws: list[dict[str, Any]]) -> dict[str, float]:
    return {name: 100 * float(np.mean([draw[name] for draw in draws])) for name in draws[0]}


@contextmanager
def default_model(task: Path, vectors: Path | None) -> Iterator[Model]:
    corpus = [row["text"] for row in read_lines(task / "corpus.jsonl.gz")]
    model = Model.pretrained(default_encoder(corpus)).for_inference()
    with kept_vectors(model.encoder, vectors, task.name):
        yield model


def print_scores(
    tasks: Sequence[Path], vectors: Path | None, score: Callable[[Path, Model], dict[str, float]]
) -> None:
    """A row for each task, scored with its default encoder, and their mean."""
    rows: list[dict[str, float]] = []
    for task in tasks:
        with default_model(task, vectors) as model:
            rows.append(score(task, model))
        if len(rows) == 1:
            print_heading("Task", *rows[0])
        print_row(task.name, *rows[-1].values())
    print_row("Mean", *(float(np.mean([row[name] for row in rows])) for name in rows[0]))


def chosen_tasks(folder: Path, names: Sequence[str] | None) -> list[Path]:
    return [folder / name for name in names] if names else sorted(folder.iterdir())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--shots", type=int, default=5)
    parser.add_argument("--only", nargs="+", help="the tasks to run")
    parser.add_argument("--vectors", type=Path, help="a folder that keeps embeddings between runs")
    arguments = parser.parse_args()
    tasks = chosen_tasks(arguments.tasks, arguments.only)
    print_scores(tasks, arguments.vectors, partial(score_task, shots=arguments.shots))


if __name__ == "__main__":
    main()
