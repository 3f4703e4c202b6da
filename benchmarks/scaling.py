"""Each feature at a small size and at ten times that, to find what grows faster than its job.

    python -m benchmarks.scaling TASK CLASSIFIER [--s3 s3://BUCKET/PREFIX]

CLASSIFIER is fitted on the task. Fits use word vectors as their encoder, since a transformer's
share of a fit is fixed by its budget and would hide the rest.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import xlsxwriter

from benchmarks.recombined import recombined_texts
from benchmarks.tables import print_heading, print_row
from masm_ray import Classifier
from masm_ray.bulk import BulkJob
from masm_ray.encoders.word_vectors import WordVectors
from masm_ray.encoders.words import WordEncoder
from masm_ray.model import Model
from masm_ray.reports.run_report import write_report
from masm_ray.storage import Location
from masm_ray.text.words import split_words

Feature = tuple[str, int, Callable[[int], Callable[[], object]]]


def write_records(texts: list[str], path: Path) -> Path:
    table = pa.table({"id": range(len(texts)), "text": texts})
    if path.suffix == ".csv":
        pyarrow.csv.write_csv(table, path)
    elif path.suffix == ".parquet":
        pyarrow.parquet.write_table(table, path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    elif path.suffix == ".json":
        path.write_text(json.dumps(table.to_pylist()))
    else:
        with xlsxwriter.Workbook(
            path, {"strings_to_formulas": False, "strings_to_urls": False}
        ) as book:
            book.add_worksheet().write_column(0, 0, ["text", *texts])
    return path


def bulk_features(
    texts: list[str], classifier: Classifier, work: Path, s3: str | None
) -> Iterator[Feature]:
    def job(
        size: int, source: str, end: str = "", bucket: str | None = None
    ) -> Callable[[], object]:
        records = Location.of(write_records(texts[:size], work / f"{size}{source}"))
        out = Location.of(bucket or work) / f"out-{size}{source}-results{end}"
        if bucket:
            content, records = records.read_bytes(), Location.of(bucket) / records.name
            records.write_bytes(content)
        bulk = partial(BulkJob, records, out, effort="fast", use_ray=False)
        return lambda: write_report(bulk().run(classifier), classifier.corpus_counts, out)

    for suffix in (".csv", ".jsonl", ".json", ".parquet", ".xlsx"):
        yield f"Records from {suffix}, with the report", 10_000, partial(job, source=suffix)
    for suffix in (".csv", ".jsonl", ".xlsx"):
        yield f"Records to {suffix}", 10_000, partial(job, source=".parquet", end=suffix)
    if s3:
        yield "Records from S3 to S3", 10_000, partial(job, source=".csv", bucket=s3)
    explain = partial(classifier.predict, effort="fast", top_k=3, reasons=True)
    yield "Records with reasons", 1_000, lambda size: partial(explain, texts[:size])


def fit_features(texts: list[str]) -> Iterator[Feature]:
    words = list(dict.fromkeys(word for text in texts[:2000] for word in split_words(text)))
    table = np.random.default_rng(0).standard_normal((len(words), 384), np.float32)
    model, corpus = Model(WordEncoder("random", WordVectors(words, table), "mean")), texts[-3000:]

    def fit(classes: int, each: int) -> Classifier:
        examples = [
            (text, f"class {n % classes}") for n, text in enumerate(texts[: classes * each])
        ]
        return Classifier.fit(examples, corpus, model=model)

    def predict(classes: int) -> Callable[[], object]:
        return partial(fit(classes, 1).predict, pa.array(texts[:20_000]), "fast")

    yield "Classes in `fit`, with 5 examples each", 100, lambda size: partial(fit, size, 5)
    yield "Examples in `fit`, of 20 classes", 1_000, lambda size: partial(fit, 20, size // 20)
    yield "Classes in `predict`, of 20,000 records", 100, predict
    yield "Records to `suggest`", 200, lambda size: partial(fit(20, 5).suggest, corpus, size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("classifier")
    parser.add_argument("--s3")
    arguments = parser.parse_args()
    texts = list(islice(recombined_texts(arguments.task), 100_000))
    classifier = Classifier.load(arguments.classifier)
    classifier.predict(texts[:10], "fast", reasons=True)
    print_heading("What grows", "Size", "Seconds", "At 10x the size")
    with tempfile.TemporaryDirectory() as work:
        bulk = bulk_features(texts, classifier, Path(work), arguments.s3)
        for name, size, prepare in (*bulk, *fit_features(texts)):
            print_row(name, size, *(f"{seconds(prepare(n)):.2f}" for n in (size, 10 * size)))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
