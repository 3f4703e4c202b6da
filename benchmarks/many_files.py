"""Time and memory of `masm classify` on many small files, and on a night with nothing new.

python -m benchmarks.many_files TASK CLASSIFIER --files 2000 20000
"""

import argparse
import csv
import tempfile
from itertools import islice
from pathlib import Path

from benchmarks.process import measure
from benchmarks.recombined import recombined_texts
from benchmarks.speed import MASM

RECORDS_PER_FILE = 5


def write_small_files(task: Path, count: int, folder: Path) -> Path:
    records = enumerate(recombined_texts(task))
    folder.mkdir()
    for number in range(count):
        with (folder / f"{number}.csv").open("w", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "text"), *islice(records, RECORDS_PER_FILE)])
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("classifier")
    parser.add_argument("--files", type=int, nargs="+", default=[2_000, 20_000])
    arguments = parser.parse_args()
    print("| Files | Seconds | Peak GB | Seconds with nothing new |\n|---|---|---|---|")
    for count in arguments.files:
        with tempfile.TemporaryDirectory() as folder:
            write_small_files(arguments.task, count, Path(folder, "in"))
            command = [*MASM, "classify", f"{folder}/in", f"--out={folder}/out", "--effort=fast"]
            first, again = (
                measure([*command, f"--classifier={arguments.classifier}"]) for _ in "12"
            )
            row = f"{first.seconds:.1f} | {first.peak_bytes / 1e9:.2f} | {again.seconds:.1f}"
            print(f"| {count:,} | {row} |", flush=True)


if __name__ == "__main__":
    main()
