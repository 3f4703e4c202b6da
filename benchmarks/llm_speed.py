"""`masm classify` as a whole process, with classifiers fitted with and without a language model.

python -m benchmarks.llm_speed TASKS [--only NAME ...] [--records 1000000]
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.accuracy import chosen_tasks, default_model, labelled
from benchmarks.llm import inputs
from benchmarks.recombined import records_file
from benchmarks.speed import time_command
from benchmarks.tables import print_heading, print_row
from masm_ray import Classifier

COMPARED = ("no-llm", "chosen")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--only", nargs="+", help="the tasks to run")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--work", type=Path, default=Path("out/speed"), help="keeps the records")
    parser.add_argument("--vectors", type=Path, help="a folder that keeps embeddings between runs")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print_heading("Seconds", *COMPARED)
    for task in chosen_tasks(arguments.tasks, arguments.only):
        corpus = labelled(task / "corpus.jsonl.gz", task / "corpus-answers.jsonl.gz")
        records = records_file(task, arguments.records, 1, arguments.work)
        with (
            tempfile.TemporaryDirectory() as folder,
            default_model(task, arguments.vectors) as model,
        ):
            for given in COMPARED:
                examples, llm = inputs(given, task, 0, corpus, None)
                Classifier.fit(examples, list(corpus), model=model, llm=llm).save(
                    Path(folder, given)
                )
            usages = [
                time_command(records, Path(folder, given), "balanced", []) for given in COMPARED
            ]
        print_row(task.name, *(usage.seconds for usage in usages))


if __name__ == "__main__":
    main()
