"""`discover` beside k-means and BERTopic, and how often it finds a class that has no examples.

    python -m benchmarks.discovery TASKS [--records 1000] [--vectors FOLDER] [--only NAME ...]

The first table gives each tool the true number of classes. All get the same records and encoder,
and each one's time includes encoding them, after a warm-up. BERTopic needs the `peers` extra.

In the second, trial N leaves the Nth commonest class of the corpus out of draw N of the examples.
The classifier is fitted with the records as its corpus, so self-training has absorbed that class.
It is found if it is over half of one of the three largest groups.

Settings were chosen with `--split corpus`. The default is the test records.
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_mutual_info_score
from torch import Tensor

from benchmarks.accuracy import (
    chosen_tasks,
    default_model,
    first_examples,
    labelled,
    read_lines,
    remember_vectors,
)
from benchmarks.peers import library_encoder
from benchmarks.tables import print_heading, print_row
from masm_ray import Classifier, discover
from masm_ray.discovery import Discovery
from masm_ray.encoders.hub import ENGLISH_ENCODER, default_encoder
from masm_ray.model import Model
from masm_ray.text.words import split_words

# Takes texts and the number of groups, and gives each text's group.
Grouper = Callable[[list[str], int], Sequence[Any]]
_SHOTS, _TRIALS, _LARGEST = 5, 3, 3
_WARM_UP_RECORDS, _WARM_UP_CHARACTERS = 100, 100
_TOPIC_SIZES = (10, 5, 3, 2)  # BERTopic's default comes first


def records_of(task: Path, split: str, most: int) -> dict[str, str]:
    """The labels of a random choice of distinct texts."""
    answers = "answers.jsonl.gz" if split == "test" else "corpus-answers.jsonl.gz"
    pairs = list(labelled(task / f"{split}.jsonl.gz", task / answers).items())
    Random(0).shuffle(pairs)
    return dict(pairs[:most])


def by_discover(model: Model, texts: list[str], count: int) -> list[int | None]:
    found = discover(texts, groups=count, model=model)
    return list(map(dict(zip(found.texts, found.group_numbers, strict=True)).get, texts))


def by_k_means(model: Model, kept: dict[str, Tensor], texts: list[str], count: int) -> list[int]:
    """The vectors are `kept` for the second table, which is not timed."""
    vectors = model.encoder.embed(texts)
    kept.update(zip(texts, vectors, strict=True))
    return list(KMeans(count, n_init=10, random_state=0).fit_predict(vectors.numpy()))


def by_bertopic(encoder: Any, is_english: bool, texts: list[str], count: int) -> list[int]:
    """With its default UMAP, seeded, and its outliers given to the nearest topic.

    It can merge topics but not split them, so it gets the largest least size that gives enough.
    """
    from bertopic import BERTopic
    from bertopic.dimensionality import BaseDimensionalityReduction
    from hdbscan import HDBSCAN
    from umap import UMAP

    vectors = encoder.encode(texts)
    umap = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=0)
    reduced = umap.fit_transform(vectors)
    enough = (n for n in _TOPIC_SIZES if HDBSCAN(n).fit(reduced).labels_.max() + 1 >= count)
    words = (
        CountVectorizer(stop_words="english")
        if is_english
        else CountVectorizer(tokenizer=split_words, token_pattern=None)
    )

    class Reduced(BaseDimensionalityReduction):
        def transform(self, _: Any) -> Any:
            return reduced

    model = BERTopic(
        embedding_model=encoder,
        umap_model=Reduced(),
        vectorizer_model=words,
        min_topic_size=next(enough, _TOPIC_SIZES[-1]),
        nr_topics=count + 1,  # the outliers count as one
    )
    topics: list[int] = model.fit_transform(texts, vectors)[0]
    if min(topics) < 0 <= max(topics):
        topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
    return topics


def compare(records: dict[str, str], kept: dict[str, Tensor]) -> dict[str, float]:
    encoder = default_encoder([*records])
    model, texts, truth = Model.pretrained(encoder).for_inference(), [*records], [*records.values()]
    groupers: dict[str, Grouper] = {
        "discover": partial(by_discover, model),
        "k-means": partial(by_k_means, model, kept),
        "BERTopic": partial(by_bertopic, library_encoder(encoder), encoder == ENGLISH_ENCODER),
    }
    scores, seconds = {}, {}
    for name, grouper in groupers.items():
        grouper([text[:_WARM_UP_CHARACTERS] for text in texts[:_WARM_UP_RECORDS]], 2)
        start = time.perf_counter()
        groups = grouper(texts, len(set(truth)))
        seconds[f"{name}, s"] = time.perf_counter() - start
        scores[f"{name}, AMI"] = 100 * adjusted_mutual_info_score(truth, list(map(str, groups)))
    return scores | seconds


def is_found(name: str, found: Discovery, records: dict[str, str]) -> bool:
    rows = zip(found.texts, found.group_numbers, strict=True)
    own = Counter(number for text, number in rows if records[text] == name)
    return any(2 * own[group.number] > group.size for group in found.groups[:_LARGEST])


def leave_out(task: Path, records: dict[str, str], model: Model) -> dict[str, float]:
    def without(name: str | None, draw: int) -> Discovery:
        examples = first_examples(task / f"examples-{draw}.csv", _SHOTS)
        kept = [(text, label) for text, label in examples if label != name]
        return discover([*records], Classifier.fit(kept, [*records], model=model))

    counts = Counter(row["label"] for row in read_lines(task / "corpus-answers.jsonl.gz"))
    commonest = [name for name, _ in counts.most_common(_TRIALS)]
    found = [is_found(name, without(name, draw), records) for draw, name in enumerate(commonest)]
    shares = [group.share for group in without(None, 0).groups]
    return {
        "Found, % of trials": 100 * float(np.mean(found)),
        "With no class missing: largest group, %": 100.0 * max(shares, default=0),
        "All groups, %": 100.0 * sum(shares),
    }


def print_table(tasks: list[Path], score: Callable[[Path], dict[str, float]]) -> None:
    rows: list[dict[str, float]] = []
    for task in tasks:
        rows.append(score(task))
        if len(rows) == 1:
            print_heading("Task", *rows[0])
        print_row(task.name, *rows[-1].values())
    print_row("Mean", *(float(np.mean([row[name] for row in rows])) for name in rows[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--only", nargs="+", help="the tasks to run")
    parser.add_argument("--records", type=int, default=1_000, help="the most records a task")
    parser.add_argument("--split", choices=["test", "corpus"], default="test")
    parser.add_argument("--table", choices=["peers", "left-out"], help="by default both")
    parser.add_argument("--vectors", type=Path, help="keeps the second table's embeddings")
    arguments = parser.parse_args()
    tasks = chosen_tasks(arguments.tasks, arguments.only)
    records = {task: records_of(task, arguments.split, arguments.records) for task in tasks}
    kept = {task: dict[str, Tensor]() for task in tasks}

    def trials(task: Path) -> dict[str, float]:
        with default_model(task, arguments.vectors) as model:
            remember_vectors(model.encoder, kept[task])
            return leave_out(task, records[task], model)

    if arguments.table != "left-out":
        print_table(tasks, lambda task: compare(records[task], kept[task]))
    if arguments.table != "peers":
        print_table(tasks, trials)


if __name__ == "__main__":
    main()
