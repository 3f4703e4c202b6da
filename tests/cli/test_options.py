"""Options and arguments mean what a user takes them to mean."""

import csv
import os
import shutil
from pathlib import Path

import pytest

from masm_ray import Classifier, read_results
from masm_ray.bulk import BulkJob
from tests.cli.test_commands import EXAMPLES, column, masm

RENT, PAY = "my landlord kept the deposit", "my employer has not paid my salary"


def run(command):
    return masm(*command.split())


@pytest.fixture(autouse=True)
def office(tmp_path, monkeypatch):
    shutil.copy(EXAMPLES, tmp_path)
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text(f"text,label\n{RENT},rent\n")
    Path("b.csv").write_text(f"text,label\n{PAY},wages\n")
    Path("records.csv").write_text(f"ref,body\n1,{RENT}\n2,{PAY}\n")
    Path("plain.csv").write_text(f"text\n{RENT}\n{PAY}\n")


def test_examples_labels_and_corpora_may_be_repeated(capsys):
    command = "classify plain.csv --examples a.csv --examples b.csv --out r.csv"
    assert run(command) == 0
    assert column("r.csv", "label") == ["rent", "wages"]
    Path("more.csv").write_text("text\nthe fence is on my land\n")
    command = "fit --labels a.csv --labels b.csv --corpus plain.csv --corpus more.csv --out c"
    assert run(command) == 0
    assert Classifier.load("c").classes == ["rent", "wages"]
    assert "3 corpus records" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command",
    [
        "classify plain.csv --classifier c --out one.csv --out=two.csv",
        "classify plain.csv --classifier c --out one.csv --ray --no-ray",
        "classify plain.csv --classifier c --classifier d --out one.csv",
        "fit a.csv b.csv --out c --seed 1 --seed 2",
        "evaluate a.csv --id-column a --id-column b",
    ],
)
def test_no_option_keeps_only_its_last_value(command, capsys):
    assert run(command) == 2
    assert "takes one value" in capsys.readouterr().err


def test_a_setting_cannot_have_two_values():
    assert "two values" in run("train a.csv --out m --set ways=2 --set ways=3")


@pytest.mark.parametrize("name", ["cases.db", "cases.sqlite3", "r.xslx", "r.feather", "r.7z"])
def test_a_name_that_promises_a_file_makes_no_folder(classifier_path, name):
    command = ["classify", "plain.csv", "--classifier", classifier_path, "--effort=fast", "--out"]
    assert "end its name with a slash" in masm(*command, name)
    assert not Path(name).exists()
    for folder in (f"{name}/", name, "results.v2", "results.2027-01"):
        assert masm(*command, folder) == 0
        assert len(read_results(folder)) == 2


def test_the_records_columns_need_not_be_the_examples():
    command = (
        "classify records.csv --examples a.csv --examples b.csv --text-column body --out r.csv"
    )
    assert run(command) == 0
    assert column("r.csv", "label") == ["rent", "wages"]
    assert "no column 'bdy'" in run(command.replace("body", "bdy"))


def test_a_classifier_knows_the_columns_that_it_was_fitted_on(capsys):
    command = "fit a.csv b.csv --corpus records.csv --text-column body --id-column ref --out c"
    assert run(command) == 0
    assert run("classify records.csv --classifier c --out out") == 0
    assert read_results("out").select(["id", "label"]).to_pydict() == {
        "id": ["1", "2"],
        "label": ["rent", "wages"],
    }
    assert run("classify plain.csv --classifier c --out r.csv") == 0
    assert "plain.csv has no column 'body'" in capsys.readouterr().err
    assert BulkJob("records.csv", "r.csv").run(Classifier.load("c")).read == 2
    Path("new.csv").write_text("ref,body\n3,no pay since May\n4,the flat is damp\n")
    assert run("suggest new.csv --classifier c --out more.csv") == 0
    Path("test.csv").write_text(f"body,label\n{RENT},rent\n")
    assert run("evaluate test.csv --classifier c") == 0
    assert "Accuracy 100" in capsys.readouterr().out


@pytest.mark.parametrize(
    "command",
    [
        "fit --labels names.csv --out c",
        "fit names.csv --out c",
        "classify plain.csv --labels names.csv --out out",
    ],
)
def test_names_alone_make_a_classifier(command):
    Path("names.csv").write_text("label\ntenancy deposit\nunpaid wages\n")
    assert run(command) == 0
    (saved,) = Path().glob("**/classifier.json")
    labels = Classifier.load(saved.parent).predict([RENT, PAY])["label"].to_pylist()
    assert labels == ["tenancy deposit", "unpaid wages"]


def test_examples_under_another_column_name_are_not_taken_for_names_alone():
    Path("misnamed.csv").write_text(f"body,label\n{RENT},rent\n{PAY},wages\n")
    assert "no column 'text'" in run("fit misnamed.csv --out c")


def test_a_suspect_example_is_named_by_its_file_line_and_id(capsys):
    texts, labels = (column("examples.csv", name) for name in ("text", "label"))
    wrong = labels.index("unpaid wages")
    labels[wrong] = "tenancy deposit"
    with open("second.csv", "w", newline="") as file:
        rows = [(f"E{n}", *row) for n, row in enumerate(zip(texts, labels, strict=True))]
        csv.writer(file).writerows([("id", "text", "label"), *rows])
    Path("a.csv").write_text(f"text,label\n{RENT},tenancy deposit\n{PAY},unpaid wages\n")
    assert run("fit a.csv second.csv --out c") == 0
    place = f"Line {wrong + 2} of {os.path.abspath('second.csv')} (id E{wrong})"
    assert f"{place} is labelled tenancy deposit" in capsys.readouterr().out


@pytest.mark.parametrize(
    "command",
    [
        "fit cases --out c",
        "fit a.csv b.csv --corpus cases --out c",
        "classify cases --classifier {} --out r.csv",
        "suggest cases --classifier {} --out more.csv",
        "evaluate cases --classifier {}",
    ],
)
def test_every_command_says_what_it_did_not_read(classifier_path, capsys, command):
    files = {"rent/1.txt": RENT, "wages/1.txt": PAY, "audit/1.doc": "", "_old/1.txt": PAY}
    for name, text in (files | {f"rent/{n}.jpg": "" for n in range(25)}).items():
        Path("cases", name).parent.mkdir(parents=True, exist_ok=True)
        Path("cases", name).write_text(text)
    assert run(command.format(classifier_path)) == 0
    said = capsys.readouterr().err
    assert said.count("audit/1.doc") == said.count("_old/1.txt") == 1
    assert "And 5 more times" in said and "rent/*.jpg" in said
