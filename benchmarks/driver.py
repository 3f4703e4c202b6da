"""The driver's own CPU time and memory in a bulk run on Ray, with the corpus sample and the commit.

    python -m benchmarks.driver TASK CLASSIFIER [--records 1000000 10000000] [--files 2000 20000]

Ray Data's loop also polls while it waits, which costs by the second and not by the record. So the
time of each run is shown too, and `--slowed` repeats the first with every batch held up.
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
from masm_ray.bulk import BulkJob
from masm_ray.classifier.sample import beyond_sample, sample_corpus


def drive(records: Path, classifier: str, out: str) -> tuple[float, float, float, float]:
    """Seconds in all, CPU seconds for the sample and for the run, and the peak of resident GB."""
    start, fitted = time.perf_counter(), Classifier.load(classifier)
    before = time.process_time()
    options = records, Columns(), 0, fitted.config
    beyond_sample(sample_corpus(*options), *options)
    sampled = time.process_time()
    BulkJob(records, out, effort="fast", use_ray=True).run(fitted)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return time.perf_counter() - start, sampled - before, time.process_time() - sampled, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("classifier")
    parser.add_argument("--records", type=int, nargs="*", default=[1_000_000, 10_000_000])
    parser.add_argument("--files", type=int, nargs="*", default=[2_000, 20_000])
    parser.add_argument("--work", type=Path, default=Path("out/speed"), help="keeps the records")
    parser.add_argument("--s3", help="a folder for the results, in place of a local one")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print_heading("Input", "Seconds", "CPU seconds: sample", "CPU seconds: run", "Peak GB")
    with tempfile.TemporaryDirectory() as folder:
        inputs = {
            f"{count:,} records": records_file(arguments.task, count, 1, arguments.work)
            for count in arguments.records
        } | {
            f"{count:,} files": write_small_files(arguments.task, count, Path(folder, str(count)))
            for count in arguments.files
        }
        for name, records in inputs.items():
            out = f"{arguments.s3 or folder}/results-{records.stem}"
            with ProcessPoolExecutor(1) as process:
                print_row(name, *process.submit(drive, records, arguments.classifier, out).result())


if __name__ == "__main__":
    main()
