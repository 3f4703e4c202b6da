"""Several labels a record, and nested classes.

    python -m benchmarks.classes multi-label FOLDER
    python -m benchmarks.classes hierarchy FOLDER

Tasks are laid out as for accuracy.py. A multi-label task's examples are JSON Lines with lists.
"""

import argparse
import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.accuracy import (
    calibration_error,
    chosen_tasks,
    first_examples,
    labelled,
    mean_percentages,
    print_scores,
    read_lines,
)
from masm_ray import Classifier, Effort
from masm_ray.encoders.hub import ENGLISH_ENCODER
from masm_ray.model import Model
from masm_ray.text.class_names import PATH_SEPARATOR, ancestors
from masm_ray.text.terms import Array


def test_records(task: Path) -> tuple[list[str], list[Any]]:
    answers = labelled(task / "test.jsonl.gz", task / "answers.jsonl.gz")
    return list(answers), list(answers.values())


def one_vs_rest(
    examples: list[dict[str, Any]], targets: Array, task: Path, model: Model, texts: list[str]
) -> Array:
    """Logistic regression on TF-IDF. A record gets its best label, and any other over a half."""
    analyzer = "word" if model.encoder.name == ENGLISH_ENCODER else "char"
    tfidf = TfidfVectorizer(analyzer=analyzer, ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    tfidf.fit(row["text"] for row in read_lines(task / "corpus.jsonl.gz"))
    peer = OneVsRestClassifier(LogisticRegression(alpha=0.01, max_iter=1000))
    peer.fit(tfidf.transform(row["text"] for row in examples), targets)
    shares = peer.predict_proba(tfidf.transform(texts))
    chosen: Array = (shares > 0.5) | (shares == shares.max(1, keepdims=True))
    return chosen


def score_multi_label(task: Path, model: Model, draws: list[int]) -> dict[str, float]:
    (texts, truth), rows = test_records(task), []
    as_matrix = MultiLabelBinarizer().fit(truth).transform
    f1 = partial(f1_score, as_matrix(truth), average="micro", zero_division=0)
    for path in (task / f"examples-{draw}.jsonl" for draw in draws):
        classifier = Classifier.fit(path, task / "corpus.jsonl.gz", model=model)
        answers = {effort: classifier.predict(texts, effort).to_pydict() for effort in Effort}
        default, examples = answers[Effort.BALANCED], list(map(json.loads, path.open()))
        given = list(zip(default["labels"], truth, strict=True))
        is_right = np.array([label in true for own, true in given for label in own])
        is_exact = np.array([set(own) == set(true) for own, true in given])
        targets, is_ok = (
            as_matrix([e["label"] for e in examples]),
            np.equal(default["status"], "ok"),
        )
        rows.append(
            {str(effort): f1(as_matrix(own["labels"])) for effort, own in answers.items()}
            | {
                "best label only": f1(as_matrix([[label] for label in default["label"]])),
                "TF-IDF + LR": f1(one_vs_rest(examples, targets, task, model, texts)),
                "macro-F1": f1(as_matrix(default["labels"]), average="macro"),
                "exact match": is_exact.mean(),
                "% ok": is_ok.mean(),
                "exact among ok": is_exact[is_ok].mean(),
                "calibration error": calibration_error(
                    np.concatenate(default["label_confidences"]), is_right
                ),
                "% to teacher": np.equal(default["answered_by"], "teacher").mean(),
            }
        )
    return mean_percentages(rows) | {"first draw": 100 * rows[0][Effort.BALANCED]}


def score_hierarchy(task: Path, model: Model, draws: list[int]) -> dict[str, float]:
    """The flat classifier has the same examples and names, with a slash for the separator."""
    (texts, truth), rows = test_records(task), []
    parent_of = {label: ancestors(label)[-1] for label in truth}
    flat_name = {label: label.replace(PATH_SEPARATOR, " / ") for label in truth}
    nested_name, parents = {v: k for k, v in flat_name.items()}, [parent_of[x] for x in truth]
    fit = partial(Classifier.fit, corpus=task / "corpus.jsonl.gz", model=model)
    for draw in draws:
        examples = first_examples(task / f"examples-{draw}.csv", 5)
        nested, flat = fit(examples), fit([(text, flat_name[label]) for text, label in examples])
        answers = nested.predict(texts).to_pydict()
        by_flat = [nested_name[label] for label in flat.predict(texts)["label"].to_pylist()]
        is_right = np.equal(answers["parent"], parents)
        given_parents = nested.predict(texts, parents=parents)["label"].to_pylist()
        rows.append(
            {
                "parent, flat": np.equal([parent_of[label] for label in by_flat], parents).mean(),
                "parent": is_right.mean(),
                "calibration error": calibration_error(
                    np.array(answers["parent_confidence"]), is_right
                ),
                "child, flat": np.equal(by_flat, truth).mean(),
                "child": np.equal(answers["label"], truth).mean(),
                "child, parent given": np.equal(given_parents, truth).mean(),
            }
        )
    return mean_percentages(rows) | {"parent, first draw": 100 * rows[0]["parent"]}


def main() -> None:
    scorers = {"multi-label": score_multi_label, "hierarchy": score_hierarchy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=scorers)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--draws", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", nargs="+", help="the tasks to run")
    parser.add_argument("--vectors", type=Path, help="a folder that keeps embeddings between runs")
    arguments = parser.parse_args()
    score = partial(scorers[arguments.kind], draws=arguments.draws)
    print_scores(chosen_tasks(arguments.tasks, arguments.only), arguments.vectors, score)


if __name__ == "__main__":
    main()
