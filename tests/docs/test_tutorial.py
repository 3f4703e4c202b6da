"""The commands of docs/tutorial.md, run as a reader would, and what the page says of them."""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import openpyxl
import pytest

from masm_ray import Classifier, read_results
from masm_ray.cli import main
from tests.docs.pages import ROOT, code_by_heading


def masm(command):
    """The exit status. It runs in this process, so that torch is imported only once."""
    with pytest.raises(SystemExit) as stopped:
        main(shlex.split(command)[1:])
    return stopped.value.code


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class Reader:
    """Follows the page in `clone`. A `text` block must be among the lines printed before it."""

    def __init__(self, clone, capfd):
        self.clone, self.capfd = clone, capfd
        self.blocks_left = [
            (heading, block)
            for heading, blocks in code_by_heading(ROOT / "docs/tutorial.md").items()
            for block in blocks
        ]

    def follow(self, heading, blocks=1):
        """Run the page's next blocks, which must be under this heading."""
        for _ in range(blocks):
            section, (language, code) = self.blocks_left.pop(0)
            assert section == heading
            if language == "text":
                assert set(code.splitlines()) <= set(self.capfd.readouterr().out.splitlines())
            else:
                self.capfd.readouterr()
                {"sh": self._shell, "python": self._python, "cron": self._cron}[language](code)

    def _shell(self, code):
        for commands in re.split(r"^((?:masm|cd) .*)\n", code, flags=re.MULTILINE):
            if commands.startswith("masm "):
                assert masm(commands) == 0
            elif commands.startswith("cd "):
                os.chdir(commands.removeprefix("cd "))
            else:
                subprocess.run(["bash", "-ec", commands], check=True)

    def _python(self, code):
        exec(code, {})

    def _cron(self, line):
        command = line.split(maxsplit=5)[5].replace("/opt/masm-ray", str(self.clone))
        subprocess.run(["sh", "-c", command], cwd="/", check=True)


@pytest.fixture
def reader(tmp_path, monkeypatch, capfd):
    (tmp_path / ".venv").symlink_to(sys.prefix)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return Reader(tmp_path, capfd)


def fill_in(path, count):
    """Label the sheet's first rows from the sample's answers, and return all rows as they were."""
    intended = {row["id"]: row["label"] for row in rows_of("answers.csv")}
    workbook = openpyxl.load_workbook(path)
    header, *values = workbook.active.values
    rows = [dict(zip(header, row, strict=True)) for row in values]
    for number, row in enumerate(rows[:count], 2):
        workbook.active.cell(number, header.index("label") + 1, intended[row["id"]])
    workbook.save(path)
    return rows


def test_the_tutorial_goes_from_a_spreadsheet_to_nightly_results(reader):
    reader.follow("Set up")
    reader.follow("Look at the examples", blocks=2)
    assert list(Counter(row["label"] for row in rows_of("examples.csv")).values()) == [4] * 6

    reader.follow("Fit a classifier")
    shutil.copytree("classifier", "first")

    reader.follow("Classify the records")
    answers = rows_of("results.csv")
    assert len(answers) == 72
    assert [row["text"] for row in answers] == [row["text"] for row in rows_of("records.csv")]
    assert answers[0]["label"] == "tenancy deposit"
    assert {row["answered_by"] for row in answers} == {"teacher"}
    assert Path("results.csv.report.html").is_file()

    reader.follow("Improve the classifier")
    suggested = fill_in("more.xlsx", count=6)
    assert [row["label"] for row in suggested] == [None] * 10
    assert all(row["suggested_label"] for row in suggested)
    reader.follow("Improve the classifier")
    improved = Classifier.load("classifier").version
    assert improved != Classifier.load("first").version

    reader.follow("The first night")
    monday = read_results("results")
    assert monday["classifier_version"].to_pylist() == [improved] * 72

    reader.follow("The second night", blocks=2)
    both = read_results("results")
    assert (len(both), both[:72]) == (75, monday)
    (rejects,) = Path("results/_rejects").iterdir()
    assert [(row["id"], row["source_line"]) for row in rows_of(rejects)] == [("T-3", "4")]

    reader.follow("Read the results", blocks=2)
    assert "text" not in both.column_names

    reader.follow("Schedule it")
    assert read_results("results") == both
    assert reader.blocks_left == []

    # The first classifier stands in for one that was fitted again.
    refitted = "masm classify inbox --classifier first --out results"
    assert masm(refitted) == 4
    assert masm(f"{refitted} --reclassify") == 0
    assert improved not in read_results("results")["classifier_version"].to_pylist()
