import csv
from pathlib import Path

import pytest

from masm_ray import read_results
from masm_ray.results.decisions import Decision, DecisionLog
from masm_ray.storage import Location
from tests.bulk.class_kinds import A, B, C, D, about, fitted
from tests.cli.test_commands import masm
from tests.results.conftest import Office


def cases(numbers):
    """Case 0 is about A, case 1 about B, and so on in turn."""
    topics = ((n, about((A, B, C, D)[n % 4])) for n in numbers)
    return {f"{n:03d}": f"{words} filler{n % 40} filler{n // 40}" for n, words in topics}


def read_sheet(path="sheet.csv"):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_sheet(rows, path="sheet.csv", columns=None, encoding="utf-8", **dialect):
    with open(path, "w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, columns or list(rows[0]), extrasaction="ignore", **dialect)
        writer.writeheader()
        writer.writerows(rows)


class Reviewed(Office):
    @property
    def location(self):
        return Location.of("out")

    @property
    def log(self):
        return DecisionLog(self.location)

    def export(self, *options):
        Path("sheet.csv").unlink(missing_ok=True)
        assert masm("export", "out", "--out", "sheet.csv", *options) == 0
        return read_sheet()

    def fill(self, decisions):
        """An export with these decisions, by id."""
        rows = [row | {"decision": decisions.get(row["id"], "")} for row in self.export()]
        write_sheet(rows)
        return rows

    def decide(self, decisions, *options, by="clerk-1"):
        self.fill(decisions)
        return masm("decide", "out", "sheet.csv", "--by", by, *options)

    def click(self, id, *labels, by="clerk-1"):
        """As the page does, which leaves the parts alone."""
        [record] = self.rows("record")[id]
        return self.log.decide([Decision(record, id, labels, f"text of {id}")], by)

    def rows(self, *columns):
        table = read_results("out", ["id", *columns]).to_pydict()
        return {id: tuple(rest) for id, *rest in zip(*table.values(), strict=True)}


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """Twelve cases, classified."""
    monkeypatch.chdir(tmp_path)
    office = Reviewed(fitted())
    office.put("cases.csv", cases(range(12)))
    office.night()
    return office
