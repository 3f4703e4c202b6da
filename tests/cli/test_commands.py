import csv
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from masm_ray import Classifier, read_results
from masm_ray.cli import main

EXAMPLES = "examples/en/examples.csv"
RECORDS = "examples/en/records.csv"


def masm(*arguments):
    """The exit status, or for status 1 the error's message."""
    with pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    return f"Error: {stopped.value.__cause__}" if stopped.value.code == 1 else stopped.value.code


def column(path, name):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


@pytest.mark.parametrize("arguments", ["--help", "--version", "classify --help"])
def test_help_loads_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "masm_ray.cli", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pyarrow", "ray", "torch", "boto3"}


def test_the_version_is_that_of_the_project(capsys):
    version = tomllib.loads(Path("pyproject.toml").read_text())["project"]["version"]
    assert masm("--version") == 0
    assert capsys.readouterr().out == f"masm-ray {version}\n"


def test_help_groups_the_commands_in_the_order_that_a_newcomer_needs(capsys):
    assert masm("--help") == 0
    shown = capsys.readouterr().out
    commands = re.findall(r"^\W ([a-z]+)  ", shown, re.MULTILINE)
    assert commands[:3] == ["classify", "fit", "export"] and len(commands) == 14
    assert shown.index("Classify over HTTP") < shown.index(" serve ") < shown.index("Train on")


def test_fit_then_classify_equals_classify_from_examples(tmp_path, capsys):
    saved = tmp_path / "classifier"
    assert masm("fit", EXAMPLES, "--corpus", RECORDS, "--out", saved) == 0
    assert masm("classify", RECORDS, "--classifier", saved, "--out", tmp_path / "two") == 0
    assert masm("classify", RECORDS, "--examples", EXAMPLES, "--out", tmp_path / "one") == 0
    one, two = (read_results(tmp_path / name).drop_columns("run") for name in ("one", "two"))
    assert one == two
    shown = capsys.readouterr()
    assert f"Read {len(one)} records" in shown.out
    assert "all-MiniLM-L6-v2" in shown.err


def test_an_embedded_ray_gives_the_results_and_shows_none_of_its_logs(classifier_path, tmp_path):
    out = tmp_path / "results.csv"
    options = ["--classifier", classifier_path, "--effort", "fast", "--ray", "--out", out]
    done = subprocess.run(
        [sys.executable, "-m", "masm_ray.cli", "classify", RECORDS, *options],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert [line for line in done.stderr.splitlines() if "records so far" not in line] == []
    assert done.stdout.startswith("Read ") and "on Ray" in done.stdout
    expected = Classifier.load(classifier_path).predict(column(RECORDS, "text"), "fast")
    assert column(out, "label") == expected["label"].to_pylist()


def test_other_column_names_and_an_encoding_can_be_given(classifier_path, tmp_path):
    records, out = tmp_path / "in.csv", tmp_path / "out.csv"
    records.write_text("ref,title,details\n007,Café flat,landlord kept my deposit\n", "cp850")
    columns = ["--id-column", "ref", "--text-column", "title", "--text-column", "details"]
    options = ["--classifier", classifier_path, "--encoding", "cp850", "--out", out]
    assert masm("classify", records, *columns, *options) == 0
    found = [column(out, name) for name in ("id", "title", "label")]
    assert found == [["007"], ["Café flat"], ["tenancy deposit"]]


@pytest.fixture
def office(tmp_path, monkeypatch):
    shutil.copy(EXAMPLES, tmp_path)
    shutil.copy(RECORDS, tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.csv").write_text("")
    (tmp_path / "header.csv").write_text("id,text\n")
    (tmp_path / "columns.csv").write_text("ref,body\n1,some words\n")
    (tmp_path / "one-class.csv").write_text("text,label\nno pay,wages\nlate pay,wages\n")
    (tmp_path / "out.csv").write_text("earlier")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("classify absent.csv --examples examples.csv --out out.csv", "absent.csv"),
        ("classify records.csv --examples absent.csv --out out.csv", "absent.csv"),
        ("classify records.csv --classifier absent --out out.csv", "absent"),
        ("classify empty.csv --examples examples.csv --out out.csv", "empty.csv has no records"),
        ("classify header.csv --examples examples.csv --out out.csv", "header.csv has no records"),
        ("classify records.csv --examples empty.csv --out out.csv", "empty.csv"),
        ("classify columns.csv --examples examples.csv --out out.csv", "body"),
        ("classify records.csv --examples records.csv --out out.csv", "label"),
        ("classify records.csv --examples one-class.csv --out out.csv", "class"),
        ("classify records.csv --examples examples.csv --out examples.csv", "overwrite"),
        ("classify records.csv --out out.csv", "--examples or --classifier"),
        ("classify records.csv --classifier c --labels l.csv --out out.csv", "need --examples"),
        ("classify records.csv --classifier c --no-ray --workers 2 --out out.csv", "need Ray"),
        (
            "classify s3://absent-bucket/a.csv --examples examples.csv --out out.csv",
            "absent-bucket",
        ),
        (
            "classify records.csv --examples examples.csv --out s3://absent-bucket/r",
            "absent-bucket",
        ),
        ("classify records.csv --examples examples.csv --out s3://absent-bucket/r.csv", "absent-"),
        ("fit one-class.csv --out classifier", "class"),
        ("fit examples.csv --corpus absent.csv --out classifier", "absent.csv"),
        ("fit examples.csv --out out.csv", "out.csv"),
    ],
)
def test_bad_input_gets_one_sentence_before_any_fitting_and_harms_nothing(
    s3_bucket, office, capsys, command, cause
):
    before = {path: path.read_bytes() for path in office.iterdir()}
    message = masm(*command.split())
    assert message.startswith("Error: ") and "\n" not in message
    assert cause in message.replace(str(office), "")
    assert capsys.readouterr().err == message + "\n"
    assert {path: path.read_bytes() for path in office.iterdir()} == before
