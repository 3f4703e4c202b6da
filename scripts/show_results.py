"""Print the first rows of a CSV file of results, for `make demo`."""

import csv
import sys
from itertools import islice

from rich.console import Console
from rich.table import Column, Table

table = Table("id", Column("text", max_width=60), "label", "confidence", "status")
with open(sys.argv[1], encoding="utf-8-sig", newline="") as results:
    for row in islice(csv.DictReader(results), 8):
        confidence = row["confidence"] and f"{float(row['confidence']):.2f}"
        table.add_row(row["id"], row["text"], row["label"], confidence, row["status"])
Console(markup=False).print(table)
