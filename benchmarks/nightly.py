"""Time and memory of `masm classify` on later nights, when the results already hold many records.

python -m benchmarks.nightly TASK CLASSIFIER --records 1000000
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.process import measure
from benchmarks.recombined import records_file
from benchmarks.speed import MASM
from benchmarks.tables import print_heading, print_row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("classifier")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--work", type=Path, default=Path("out/speed"), help="keeps the records")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    records = records_file(arguments.task, arguments.records, 1, arguments.work)
    with tempfile.TemporaryDirectory() as folder:
        inbox = Path(folder, "in")
        inbox.mkdir()
        export, renamed = inbox / "export.csv", inbox / "renamed.csv"

        def add_a_record() -> None:
            with renamed.open("a") as file:
                file.write("last,Where is my card?\n")

        def archive() -> None:
            renamed.unlink()
            (inbox / "b.csv").write_text("id,text\nb,My card is lost\n")

        nights: dict[str, Callable[[], object]] = {
            "The first": lambda: shutil.copy(records, export),
            "Nothing has changed": lambda: None,
            "A small file is new": lambda: (inbox / "a.csv").write_text("id,text\na,A refund\n"),
            "The large file was renamed": lambda: export.rename(renamed),
            "The large file has one more record": add_a_record,
            "The large file was archived, and a small one is new": archive,
        }
        options = [f"--classifier={arguments.classifier}", "--effort=fast", "--no-ray"]
        print_heading("Night", "Seconds", "Peak GB")
        for night, change in nights.items():
            change()
            seconds, peak = measure(
                [*MASM, "classify", str(inbox), f"--out={folder}/out", *options]
            )
            print_row(night, seconds, peak / 1e9)


if __name__ == "__main__":
    main()
