"""Any number of distinct records that read like a task's own."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.json

SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
RECORDS_PER_WRITE = 20_000
MOST_RECOMBINED = 300_000


def recombined_texts(task: Path, join: int = 1, seed: int = 0) -> Iterator[str]:
    """Endless variations of the task's test texts, which no classifier is fitted on.

    Each is a real text with a third of its sentences (at least one) swapped for others of its
    class, in a new order. It keeps one topic, so it is about as hard to classify as a real one.
    `join` multiplies its length, with further sentences of its class.
    """
    tests = pyarrow.json.read_json(task / "test.jsonl.gz").to_pydict()
    answers = pyarrow.json.read_json(task / "answers.jsonl.gz").to_pydict()
    label_of = dict(zip(answers["id"], answers["label"], strict=True))
    originals = []
    sentences_of_class: dict[str, list[str]] = defaultdict(list)
    for record_id, text in zip(tests["id"], tests["text"], strict=True):
        sentences = [sentence for sentence in SENTENCE_END.split(text) if sentence]
        originals.append((sentences, label_of[record_id]))
        sentences_of_class[label_of[record_id]] += sentences

    rng = random.Random(seed)
    seen = set()
    while True:
        sentences, label = rng.choice(originals)
        swapped = max(1, round(len(sentences) / 3))
        mixed = rng.sample(sentences, max(1, len(sentences) - swapped))
        mixed += rng.choices(sentences_of_class[label], k=swapped + (join - 1) * len(sentences))
        rng.shuffle(mixed)
        text = " ".join(mixed)
        if hash(text) not in seen:
            seen.add(hash(text))
            yield text


def records_file(task: Path, count: int, join: int, work: Path) -> Path:
    """One CSV file of `count` distinct records, built once and kept in `work`."""
    path = work / f"{task.name}-{count}x{join}.csv"
    if not path.exists():
        # Recombining millions would take longer than classifying them.
        pool = islice(recombined_texts(task, join), min(count, MOST_RECOMBINED // join))
        texts = (f"{text} Ref. {n}" for n, text in enumerate(islice(cycle(pool), count)))
        schema = pa.schema({"id": pa.int64(), "text": pa.string()})
        partial = path.with_suffix(".partial")
        with pyarrow.csv.CSVWriter(partial, schema) as writer:
            for start in range(0, count, RECORDS_PER_WRITE):
                batch = list(islice(texts, RECORDS_PER_WRITE))
                writer.write(pa.table([range(start, start + len(batch)), batch], schema=schema))
        partial.rename(path)
    return path
