"""A night of new records into empty results, and into results that hold a long history.

    python -m benchmarks.long_history TASK CLASSIFIER --old 50000000 --new 10000

The old records come in ten nights, whose files then leave the inbox. That is the harder case, since
any new record could be an old one that has moved.
"""

import argparse
import tempfile
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.process import Usage, measure
from benchmarks.recombined import recombined_texts
from benchmarks.speed import MASM
from benchmarks.tables import print_heading, print_row

OLD_NIGHTS, TRIALS, TEXTS = 10, 5, 20_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("classifier")
    parser.add_argument("--old", type=int, default=50_000_000)
    parser.add_argument("--new", type=int, default=10_000)
    arguments = parser.parse_args()
    texts = pa.array(islice(recombined_texts(arguments.task), TEXTS))
    with tempfile.TemporaryDirectory() as folder:
        inbox, first = Path(folder, "in"), 0
        inbox.mkdir()

        def night(count: int, *outs: str) -> list[Usage]:
            nonlocal first
            numbers = np.arange(first, first := first + count)
            ids, file = pa.array(numbers).cast(pa.string()), inbox / f"{first}.parquet"
            own = pc.binary_join_element_wise(texts.take(numbers % TEXTS), ids, " Ref. ")
            pq.write_table(pa.table({"id": ids, "text": own}), file)
            command = [*MASM, "classify", str(inbox), f"--classifier={arguments.classifier}"]
            usages = [measure([*command, "--effort=fast", f"--out={folder}/{o}"]) for o in outs]
            file.unlink()
            return usages

        for _ in range(OLD_NIGHTS):
            night(arguments.old // OLD_NIGHTS, "history")
        trials = [night(arguments.new, f"empty-{n}", "history") for n in range(TRIALS)]
        index = sum(file.stat().st_size for file in Path(folder, "history/_index").iterdir())
        parts = sum(file.stat().st_size for file in Path(folder, "history").glob("*.parquet"))
    print_heading("Old records", "Median seconds", "Most seconds", "Peak GB")
    for old, usages in zip((0, arguments.old), zip(*trials, strict=True), strict=True):
        seconds = [usage.seconds for usage in usages]
        peak = max(usage.peak_bytes for usage in usages) / 1e9
        print_row(old, f"{median(seconds):.2f}", f"{max(seconds):.2f}", peak)
    print(f"The parts take {parts / 1e9:.2f} GB, and the index {index / 1e9:.2f} GB.")


if __name__ == "__main__":
    main()
