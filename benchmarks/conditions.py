"""The default effort on corpora as offices have them, built from each task's ten commonest classes.

    python -m benchmarks.conditions TASKS [--draws 3] [--validate] [--vectors FOLDER]

With `--validate`, a quarter of the corpus stands in for the test records, and the footers are other
ones. Choose settings with that.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sklearn.metrics import f1_score

from benchmarks.accuracy import (
    calibration_error,
    chosen_tasks,
    default_model,
    first_examples,
    labelled,
)
from benchmarks.tables import print_heading, print_row
from masm_ray import Classifier
from masm_ray.model import Model
from masm_ray.text.words import has_chinese

Records = list[tuple[str, str]]

CLASSES, DOMINANT_SHARE, MOST_OF_OTHER_TYPES = 10, 0.85, 500
# For validation and then for the test, in English and then in Chinese. Each has about 30 words.
FOOTERS = (
    (
        "Thank you for contacting our office. We aim to reply within five working days. For urgent "
        "matters please call the help desk, or visit our website to track your request.",
        "感谢您的来信，我们将在五个工作日内答复。如有紧急事项，请拨打服务热线，或登录官方网站查询"
        "办理进度，祝您生活愉快。",
    ),
    (
        "This communication may contain privileged information and is meant solely for the named "
        "recipient. Any unauthorised review, copying or distribution is prohibited. Please "
        "consider the environment before printing it.",
        "此通讯可能包含受法律保护的内部资料，只供署名的接收方阅读。严禁任何未经授权的查阅、复印或"
        "散发。为保护环境，请尽量不要打印。",
    ),
)


class Trial(NamedTuple):
    condition: str
    classifier: Classifier
    records: Records


def of_classes(records: Records, classes: Collection[str]) -> Records:
    return [record for record in records if record[1] in classes]


def dominated_by(name: str, records: Records) -> Records:
    own, rest = of_classes(records, [name]), [record for record in records if record[1] != name]
    return own + rest[: round(len(own) * (1 - DOMINANT_SHARE) / DOMINANT_SHARE)]


def shuffled_records(task: Path, draw: int, validate: bool) -> tuple[Records, Records, Records]:
    """Examples, corpus and test records."""
    examples, rng = first_examples(task / f"examples-{draw}.csv", 5), Random(draw)
    corpus = list(labelled(task / "corpus.jsonl.gz", task / "corpus-answers.jsonl.gz").items())
    rng.shuffle(corpus)
    if validate:
        cut, shown = len(corpus) // 4, set(examples)
        return examples, corpus[cut:], [record for record in corpus[:cut] if record not in shown]
    test = list(labelled(task / "test.jsonl.gz", task / "answers.jsonl.gz").items())
    return examples, corpus, rng.sample(test, len(test))


def trials(task: Path, draw: int, model: Model, validate: bool) -> Iterator[Trial]:
    """Each draw has other examples, another dominant class, and another three."""
    every = shuffled_records(task, draw, validate)
    sizes = Counter(labelled(task / "corpus.jsonl.gz", task / "corpus-answers.jsonl.gz").values())
    classes = [name for name, _ in sizes.most_common(CLASSES)]
    examples, corpus, test = (of_classes(records, classes) for records in every)

    def fit(records: Records, given: Records = examples) -> Classifier:
        return Classifier.fit(given, [text for text, _ in records], model=model)

    def with_footer(records: Records) -> Records:
        footer = FOOTERS[not validate][has_chinese(classes[0])]
        return [(f"{text} {footer}", label) for text, label in records]

    usual, alone = fit(corpus), fit([])
    yield Trial("As they come", usual, test)
    yield Trial("A footer, before fitting", fit(with_footer(corpus)), with_footer(test))
    yield Trial("A footer, after fitting", usual, with_footer(test))

    skewed = [dominated_by(classes[draw], records) for records in (corpus, test)]
    yield Trial("85% of one class", fit(skewed[0]), skewed[1])
    yield Trial("The same, with no corpus", alone, skewed[1])
    three = (classes[draw::3] + classes)[:3]
    yield Trial("Only three classes", fit(of_classes(corpus, three)), of_classes(test, three))
    yield Trial("Three, with no corpus", alone, of_classes(test, three))

    added = classes[draw]
    before = [record for record in corpus if record[1] != added]
    yield Trial("A class that the corpus lacks", fit(before), of_classes(test, [added]))

    if len(sizes) <= CLASSES:  # then the last two stand for the other types
        classes = classes[:-2]
        usual = fit(of_classes(corpus, classes), of_classes(examples, classes))
    yield Trial("Known types", usual, of_classes(test, classes))
    others = of_classes(every[2], sizes.keys() - classes)
    yield Trial("Other types, after fitting", usual, others[:MOST_OF_OTHER_TYPES])


def answers_in(trial: Trial) -> pa.Table:
    texts, truth = zip(*trial.records, strict=True)
    return trial.classifier.predict(texts).append_column("truth", pa.array(truth))


def scores_of(runs: list[pa.Table]) -> dict[str, float]:
    """Means over the runs. Calibration is of them all together, with each weighing the same."""
    columns = [{name: run[name].to_numpy() for name in run.column_names} for run in runs]
    right = [run["label"] == run["truth"] for run in columns]
    f1 = [
        f1_score(run["truth"], run["label"], labels=np.unique(run["truth"]), average="macro")
        for run in columns
    ]
    confidence = np.concatenate([run["confidence"] for run in columns])
    weights = np.concatenate([np.full(len(run), 1 / len(run)) for run in runs])
    shares = {
        "accuracy": np.mean([each.mean() for each in right]),
        "macro-F1": np.mean(f1),
        "% ok": np.mean([np.mean(run["status"] == "ok") for run in columns]),
        "% unknown": np.mean([np.mean(run["status"] == "unknown") for run in columns]),
        "mean confidence": np.average(confidence, weights=weights),
        "calibration error": calibration_error(confidence, np.concatenate(right), weights),
    }
    return {name: 100 * float(share) for name, share in shares.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--validate", action="store_true", help="read no test record")
    parser.add_argument("--by-task", action="store_true", help="add a row for each task")
    parser.add_argument("--only", nargs="+", help="the tasks to run")
    parser.add_argument("--vectors", type=Path, help="as for benchmarks.accuracy")
    arguments = parser.parse_args()
    runs: dict[str, dict[str, list[pa.Table]]] = defaultdict(lambda: defaultdict(list))
    for task in chosen_tasks(arguments.tasks, arguments.only):
        with default_model(task, arguments.vectors) as model:
            for draw in range(arguments.draws):
                for trial in trials(task, draw, model, arguments.validate):
                    runs[trial.condition][task.name].append(answers_in(trial))
    for number, (condition, by_task) in enumerate(runs.items()):
        scores = scores_of([run for own in by_task.values() for run in own])
        if not number:
            print_heading("Condition", *scores)
        print_row(condition, *scores.values())
        for name, own in by_task.items() if arguments.by_task else ():
            print_row(f"- {name}", *scores_of(own).values())


if __name__ == "__main__":
    main()
