"""The time and memory of reviewing a large folder of results, to which it adds decisions.

    python -m benchmarks.review RESULTS CLASSIFIER [--decisions 10000] [--cards 200]

The exports go to the temporary folder, which needs room for the input twice over.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.process import measure
from benchmarks.serving import PORT, running
from benchmarks.speed import MASM
from benchmarks.tables import print_heading, print_row
from masm_ray.records import Columns, find_record_files, kept_columns, read_records


def write_sheet(export: Path, sheet: Path, count: int) -> None:
    """Decisions on records from all over the export, so that every part must be rewritten."""
    [file], columns = find_record_files(export), ["id", "text", "record", "label"]
    step = max(1, sum(map(len, read_records(file, Columns()))) // count)
    blocks = (pa.table(kept_columns(block)) for block in read_records(file, Columns(), True))
    firsts, seen = [], 0
    for block in blocks:
        firsts.append(block.select(columns).take(np.arange(-seen % step, len(block), step)))
        seen += len(block)
    rows = pa.concat_tables(firsts)[:count].rename_columns({"label": "decision"})
    pyarrow.csv.write_csv(rows, sheet)


def time_cards(results: str, classifier: str, store: str, count: int) -> dict[str, list[float]]:
    """Seconds for each request of one clerk, who decides a card as soon as it comes."""
    options = f"--review=nightly={results}", f"--results={store}", f"--port={PORT}"
    address, seconds = f"http://127.0.0.1:{PORT}", defaultdict(list)
    with (
        running("masm_ray.cli", "serve", classifier, *options),
        httpx.Client(base_url=address, headers={"X-Clerk": "clerk-1"}, timeout=60) as http,
    ):
        while not _is_up(http):
            time.sleep(1)
        for number in range(count + 1):
            start, card = time.perf_counter(), None
            while card is None:
                card = http.post("/v1/results/nightly/next", json={}).json()["card"]
            shown = time.perf_counter()
            decision = f"/v1/results/nightly/decisions/{card['record']}"
            http.put(decision, json={"labels": card["guess"]}).raise_for_status()
            seconds["The next card" if number else "The first card"].append(shown - start)
            seconds["A decision"].append(time.perf_counter() - shown)
    return seconds


def _is_up(http: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return http.get("/healthz").is_success
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results")
    parser.add_argument("classifier")
    parser.add_argument("--decisions", type=int, default=10_000)
    parser.add_argument("--cards", type=int, default=200)
    arguments = parser.parse_args()
    print_heading("Command", "Seconds", "Peak GB")
    with tempfile.TemporaryDirectory() as folder:
        export, sheet = Path(folder, "review.csv"), Path(folder, "sheet.csv")

        def run(name: str, command: str, *options: object) -> None:
            usage = measure([*MASM, command, arguments.results, *map(str, options)])
            print_row(name, usage.seconds, f"{usage.peak_bytes / 1e9:.2f}")

        run("export --status review", "export", "--status=review", f"--out={export}")
        write_sheet(export, sheet, arguments.decisions)
        export.unlink()
        run(f"decide, {arguments.decisions:,} decisions", "decide", sheet, "--by=clerk-1")
        cards = time_cards(arguments.results, arguments.classifier, f"{folder}/s", arguments.cards)
    print_heading("Milliseconds", "Median", "95th percentile", "Most")
    for name, seconds in cards.items():
        print_row(name, *1000 * np.percentile(seconds, [50, 95, 100]))


if __name__ == "__main__":
    main()
