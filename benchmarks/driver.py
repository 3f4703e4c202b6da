"""The driver's own CPU time and memory in a bulk run on Ray, with the corpus sample and the commit.

    python -m benchmarks.driver TASK CLASSIFIER [--records 1000000 10000000] [--files 2000 20000]

The driver handles batches and parts, not records. So the last row cuts the first input into
`--batches` tiny ones, none of which is merged. A billion complaints make 8,000.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.many_files import write_small_files
from benchmarks.recombined import records_file
from benchmarks.tables import print_heading, print_row
from masm_ray import Classifier, Columns
from masm_ray.bulk import BulkJob, folder_output, pool
from masm_ray.classifier.sample import beyond_sample, sample_corpus


def drive(
    records: Path, batches: int, classifier: str, out: str
) -> tuple[float, float, float, float]:
    """Seconds in all, CPU seconds for the sample and for the run, and the peak of resident GB."""
    start, fitted = time.perf_counter(), Classifier.load(classifier)
    before = time.process_time()
    options = records, Columns(), 0, fitted.config
    beyond_sample(sample_corpus(*options), *options)
    sampled = time.process_time()
    if batches:
        pool.MOST_BATCH_BYTES, folder_output.SMALL_PART_ROWS = records.stat().st_size // batches, 0
    BulkJob(records, out, effort="fast", use_ray=True).run(fitted)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return time.perf_counter() - start, sampled - before, time.process_time() - sampled, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("classifier")
    parser.add_argument("--records", type=int, nargs="*", default=[1_000_000, 10_000_000])
    parser.add_argument("--files", type=int, nargs="*", default=[2_000, 20_000])
    parser.add_argument("--batches", type=int, nargs="*", default=[8_000])
    parser.add_argument("--work", type=Path, default=Path("out/speed"), help="keeps the records")
    parser.add_argument("--s3", help="a folder for the results, in place of a local one")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print_heading("Input", "Seconds", "CPU seconds: sample", "CPU seconds: run", "Peak GB")
    with tempfile.TemporaryDirectory() as folder:
        task, runs = arguments.task, list[tuple[str, Path, int]]()
        for count in arguments.records:
            runs.append((f"{count:,} records", records_file(task, count, 1, arguments.work), 0))
        for count in arguments.files:
            files = write_small_files(task, count, Path(folder, str(count)))
            runs.append((f"{count:,} files", files, 0))
        runs += [(f"{count:,} batches", runs[0][1], count) for count in arguments.batches]
        for number, (name, records, batches) in enumerate(runs):
            out = f"{arguments.s3 or folder}/results-{number}"
            with ProcessPoolExecutor(1) as process:
                usage = process.submit(drive, records, batches, arguments.classifier, out).result()
            print_row(name, *usage)


if __name__ == "__main__":
    main()
