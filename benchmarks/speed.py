"""Speed and memory of `masm classify`, beside its peers in the same run.

python -m benchmarks.speed TASKS --sizes 300000 3000000 --efforts fast balanced
"""

import argparse
import csv
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import pyarrow as pa

from benchmarks.process import measure
from benchmarks.recombined import recombined_texts, records_file

MASM = [sys.executable, "-m", "masm_ray.cli"]
IN_MEMORY_RECORDS = {"fast": 100_000, "balanced": 50_000, "thorough": 1_000}
WARM_UP_RECORDS = 64


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="the folder of tasks")
    parser.add_argument("--task", default="complaints")
    parser.add_argument("--sizes", type=int, nargs="+", default=[300_000])
    parser.add_argument(
        "--efforts", nargs="+", choices=list(IN_MEMORY_RECORDS), default=["fast", "balanced"]
    )
    parser.add_argument("--peer-sample", type=int, default=1_000, help="records for the encoder")
    parser.add_argument("--suffix", default=".csv", help="of the results; '' for a data set")
    parser.add_argument("--work", type=Path, default=Path("out/speed"), help="keeps the records")
    return parser.parse_args()


def rate(work: Callable[[int], object], count: int) -> float:
    """Records a second of `work(count)`, after a warm-up."""
    work(WARM_UP_RECORDS)
    start = time.perf_counter()
    work(count)
    return count / (time.perf_counter() - start)


def encoder_rate(name: str, texts: list[str]) -> float:
    import torch
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(name, device="cpu").to(torch.float32)
    return rate(lambda count: encoder.encode(texts[:count], show_progress_bar=False), len(texts))


def fasttext_rate(examples: Path, texts: list[str]) -> float:
    import fasttext

    with examples.open(encoding="utf-8", newline="") as rows:
        lines = [
            " ".join(["__label__" + "_".join(row["label"].split()), *row["text"].split()])
            for row in csv.DictReader(rows)
        ]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as training:
        print(*lines, sep="\n", file=training, flush=True)
        # With fewer than 10 threads, fastText leaves weights uninitialised.
        model = fasttext.train_supervised(training.name, wordNgrams=2, thread=12, verbose=0)
    one_line_each = [text.replace("\n", " ") for text in texts]
    return rate(lambda count: model.predict(one_line_each[:count]), len(texts))


def time_commands(
    arguments: argparse.Namespace, classifier: Path
) -> list[tuple[str, int, float, int]]:
    rows = []
    for size in arguments.sizes:
        records = records_file(arguments.tasks / arguments.task, size, arguments.work)
        for effort in arguments.efforts:
            with tempfile.TemporaryDirectory(dir=arguments.work) as folder:
                out = f"{folder}/results{arguments.suffix}"
                options = ["--classifier", str(classifier), "--effort", effort, "--out", out]
                usage = measure([*MASM, "classify", str(records), *options])
            rows.append((effort, size, usage.seconds, usage.peak_bytes))
    return rows


def main() -> None:
    arguments = parse_arguments()
    task = arguments.tasks / arguments.task
    examples, corpus = task / "examples-0.csv", task / "corpus.jsonl.gz"
    saved = arguments.work / f"{task.name}-classifier"
    shutil.rmtree(saved, ignore_errors=True)  # or `fit` would reuse its features
    arguments.work.mkdir(parents=True, exist_ok=True)

    # Whole processes come first, while this one holds no library whose pages they could share.
    fit = measure([*MASM, "fit", str(examples), "--corpus", str(corpus), "--out", str(saved)])
    commands = time_commands(arguments, saved)

    from masm_ray import Classifier

    classifier = Classifier.load(saved)
    texts = list(islice(recombined_texts(task), min(max(arguments.sizes), 100_000)))
    peer = encoder_rate(classifier.encoder_name, texts[: arguments.peer_sample])
    characters = sum(map(len, texts)) / len(texts)
    print(f"{task.name}: {characters:,.0f} characters a record, {os.cpu_count()} cores")
    print(f"masm fit: {fit.seconds:.1f} s, {fit.peak_bytes / 1e9:.2f} GB\n")

    print("| Whole process | Records | Seconds | Records/s | x encoder | Peak GB |")
    print("|---|---|---|---|---|---|")
    for effort, size, seconds, peak in commands:
        print(
            f"| masm classify --effort {effort} | {size:,} | {seconds:.1f} | {size / seconds:,.0f} "
            f"| {size / seconds / peer:,.0f} | {peak / 1e9:.2f} |"
        )

    print("\n| In memory | Records/s |\n|---|---|")
    print(f"| sentence-transformers, float32, {classifier.encoder_name} | {peer:,.0f} |")
    print(f"| supervised fastText with bigrams, 1 thread | {fasttext_rate(examples, texts):,.0f} |")
    column = pa.array(texts)
    for effort in arguments.efforts:

        def predict(count: int, effort: str = effort) -> None:
            classifier.predict(column[:count], effort)

        classifier.predict(column[:WARM_UP_RECORDS], "thorough")  # builds the teacher
        count = min(len(texts), IN_MEMORY_RECORDS[effort])
        print(f"| Classifier.predict, {effort} | {rate(predict, count):,.0f} |")


if __name__ == "__main__":
    main()
