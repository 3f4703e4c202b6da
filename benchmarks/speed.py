"""Speed and memory of `masm fit`, `masm classify` and `predict`, beside their peers in one run.

    python -m benchmarks.speed TASKS [--task complaints] [--run balanced:1000000 fast:2000000:1]

A run is an effort, a number of records and, optionally, of workers, which also forces Ray.
"""

import argparse
import os
import shutil
import sys
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks import peers
from benchmarks.process import Usage, measure
from benchmarks.recombined import recombined_texts, records_file
from benchmarks.tables import print_heading, print_row

MASM = [sys.executable, "-m", "masm_ray.cli"]
# Characters that each contender is timed on, so that each takes some seconds.
FOR_LINEAR, FOR_BALANCED, FOR_ENCODERS = 50_000_000, 10_000_000, 100_000
MOST_IN_MEMORY = 50_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="the folder of tasks")
    parser.add_argument("--task", default="complaints")
    parser.add_argument(
        "--join", type=int, default=1, help="texts in one record, to make long ones"
    )
    parser.add_argument("--run", nargs="*", default=["balanced:300000"])
    parser.add_argument("--work", type=Path, default=Path("out/speed"), help="keeps the records")
    return parser.parse_args()


def time_command(records: Path, classifier: Path, effort: str, workers: list[str]) -> Usage:
    options = [
        f"--classifier={classifier}",
        f"--effort={effort}",
        *(f"--workers={n}" for n in workers),
    ]
    with tempfile.TemporaryDirectory(dir=records.parent) as folder:
        return measure([*MASM, "classify", str(records), f"--out={folder}/results", *options])


def rates_in_memory(task: Path, saved: Path, join: int) -> tuple[dict[str, float], float]:
    """Records a second, and the seconds that SetFit would train for."""
    import pyarrow as pa

    from benchmarks.accuracy import first_examples
    from masm_ray import Classifier
    from masm_ray.encoders.hub import ENGLISH_ENCODER

    classifier, examples = Classifier.load(saved), first_examples(task / "examples-0.csv", 5)
    length = sum(map(len, islice(recombined_texts(task, join), 200))) // 200
    texts = list(islice(recombined_texts(task, join), min(FOR_LINEAR // length, MOST_IN_MEMORY)))
    english = classifier.encoder_name == ENGLISH_ENCODER
    encoder = peers.library_encoder(classifier.encoder_name)
    few = texts[: max(FOR_ENCODERS // length // (1 if english else 3), 64)]
    cut, column = peers.within_window(encoder, few), pa.array(texts)

    def spaced(text: str) -> str:
        return " ".join(text.split() if english else "".join(text.split()))

    fasttext = peers.fasttext_peer([(spaced(text), label) for text, label in examples])
    setfit, training_seconds = peers.setfit_peer(classifier.encoder_name, examples)
    rates = {
        "Characters a record": length,
        "SetFit": peers.rate(setfit, few),
        "ONNX Runtime, int8": peers.rate(peers.onnx_peer(encoder), few) if english else 0,
        "sentence-transformers, cut texts": peers.rate(encoder.encode, cut),
        "`thorough`, cut texts": peers.rate(partial(classifier.predict, effort="thorough"), cut),
        "fastText, one core": peers.rate(fasttext, list(map(spaced, texts))),
        "`fast`, one core": peers.rate(partial(classifier.predict, effort="fast"), column),
        "`balanced`": peers.rate(classifier.predict, column[: min(FOR_BALANCED // length, 10_000)]),
    }
    return rates, training_seconds


def main() -> None:
    arguments = parse_arguments()
    task, saved = arguments.tasks / arguments.task, arguments.work / f"{arguments.task}-classifier"
    shutil.rmtree(saved, ignore_errors=True)  # or `fit` would reuse its features
    arguments.work.mkdir(parents=True, exist_ok=True)

    # Whole processes come first, while this one holds no library whose pages they could share.
    examples, corpus = task / "examples-0.csv", task / "corpus.jsonl.gz"
    fit = measure([*MASM, "fit", str(examples), f"--corpus={corpus}", f"--out={saved}"])
    commands = []
    for run in arguments.run:
        effort, size, *workers = run.split(":")
        records = records_file(task, int(size), arguments.join, arguments.work)
        commands.append((run, int(size), time_command(records, saved, effort, workers)))
    rates, setfit_seconds = rates_in_memory(task, saved, arguments.join)

    print(f"{task.name}, {os.cpu_count()} cores")
    print(
        f"fit: {fit.seconds:.1f} s, {fit.peak_bytes / 1e9:.2f} GB; SetFit: {setfit_seconds:.0f} s"
    )
    print_heading(
        "Whole process", "Seconds", "Records/s", "x SetFit", "x fastText x cores", "Peak GB"
    )
    fasttext = rates["fastText, one core"] * (os.cpu_count() or 1)
    for run, size, (seconds, peak) in commands:
        rate = size / seconds
        print_row(run, seconds, rate, rate / rates["SetFit"], f"{rate / fasttext:.2f}", peak / 1e9)
    print_heading("In memory", "Records/s")
    for name, rate in rates.items():
        if rate:
            print_row(name, rate)


if __name__ == "__main__":
    main()
