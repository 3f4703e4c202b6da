"""`masm classify` as a whole process, with a multi-label classifier beside a single-label one.

    python -m benchmarks.multi_label_speed TASKS [--only NAME ...] [--records 1000000]

Both are fitted on the same examples and corpus, and classify the same file. They take turns, and
the fastest run of each counts.
"""

import argparse
import gzip
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.process import measure
from benchmarks.recombined import records_file
from benchmarks.speed import MASM
from benchmarks.tables import print_heading, print_row

MODES = ("single-label", "multi-label")
OUTPUTS = ("folder", "csv", "jsonl", "parquet", "xlsx")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="the folder of multi-label tasks")
    parser.add_argument("--only", nargs="+", help="the tasks to run")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--outputs", nargs="+", choices=OUTPUTS, default=OUTPUTS[:2])
    parser.add_argument("--efforts", nargs="+", default=["balanced"])
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--work", type=Path, default=Path("out/speed"), help="keeps the records")
    return parser.parse_args()


def large_file(task: Path, count: int, work: Path) -> Path:
    """Records are recombined within one class each, so a text stands under its first label."""
    with tempfile.TemporaryDirectory() as folder:
        (flat := Path(folder, task.name)).mkdir()
        shutil.copy(task / "test.jsonl.gz", flat)
        with (
            gzip.open(task / "answers.jsonl.gz", "rt", encoding="utf-8") as lines,
            gzip.open(flat / "answers.jsonl.gz", "wt", encoding="utf-8") as firsts,
        ):
            for answer in map(json.loads, lines):
                print(json.dumps(answer | {"label": answer["label"][0]}), file=firsts)
        return records_file(flat, count, 1, work)


def fit(task: Path, mode: str, saved: Path) -> None:
    """In a process of its own, so that this one stays small while it times the others."""
    inputs = [str(task / "examples-0.jsonl"), f"--corpus={task / 'corpus.jsonl.gz'}"]
    command = [*MASM, "fit", *inputs, f"--{mode}", f"--out={saved}"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def seconds_to_classify(records: Path, classifier: Path, effort: str, output: str) -> float:
    with tempfile.TemporaryDirectory(dir=records.parent) as folder:
        out = Path(folder, "results" if output == "folder" else f"results.{output}")
        options = [f"--classifier={classifier}", f"--effort={effort}", f"--out={out}"]
        return measure([*MASM, "classify", str(records), *options]).seconds


def main() -> None:
    arguments = parse_arguments()
    arguments.work.mkdir(parents=True, exist_ok=True)
    names = arguments.only or sorted(t.name for t in arguments.tasks.iterdir() if t.is_dir())
    print_heading("Records/s", "Effort", "Output", *MODES, "% of single-label")
    for task in (arguments.tasks / name for name in names):
        records = large_file(task, arguments.records, arguments.work)
        with tempfile.TemporaryDirectory(dir=arguments.work) as folder:
            saved = [Path(folder, mode) for mode in MODES]
            for mode, place in zip(MODES, saved, strict=True):
                fit(task, mode, place)
            for effort in arguments.efforts:
                for output in arguments.outputs:
                    turns = [
                        [seconds_to_classify(records, place, effort, output) for place in saved]
                        for _ in range(arguments.repeats)
                    ]
                    single, multi = map(min, zip(*turns, strict=True))
                    rates = (round(arguments.records / seconds) for seconds in (single, multi))
                    print_row(task.name, effort, output, *rates, 100 * single / multi)


if __name__ == "__main__":
    main()
