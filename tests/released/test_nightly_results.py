import gzip
import shutil

import pyarrow.compute as pc
import pyarrow.dataset
import pytest

from masm_ray import Classifier, read_results
from tests.cli.test_commands import masm
from tests.review.conftest import read_sheet, write_sheet


def rows_in(office):
    """In the released columns only, so that results may gain others."""
    return read_results(office.results).select(list(office.rows[0])).to_pylist()


def test_read_results_gives_the_recorded_rows(released_office):
    assert len(released_office.rows) == 49
    assert rows_in(released_office) == released_office.rows


def test_a_run_with_no_change_reads_nothing_and_reuses_the_fitted_classifier(
    released_office, monkeypatch, capsys
):
    monkeypatch.setattr(Classifier, "fit", None)
    assert masm(*released_office.command) == 0
    assert "no new or changed file" in capsys.readouterr().out
    assert rows_in(released_office) == released_office.rows


def test_a_run_with_one_new_file_keeps_every_old_row(released_office):
    office = released_office
    (office.inbox / "new.csv").write_text("id,text\nN-1,topicd0 topicd1 topicd2\n")
    assert masm(*office.command) == 0
    *old, new = rows_in(office)
    assert old == office.rows
    assert (new["id"], new["label"]) == ("N-1", "topicd")
    assert new["classifier_version"] == office.rows[0]["classifier_version"]


def test_the_first_run_gives_old_rows_the_new_columns_and_no_hash(released_office):
    assert masm(*released_office.command) == 0
    plain = pyarrow.dataset.dataset(released_office.results).to_table()
    assert plain["text_hash"].null_count == plain["source_sheet"].null_count == 49


def grow(lines):
    return [*lines, lines[-1].replace("C-040", "C-041") + " topicb1"]


def renumber(lines):
    """The same ids, or the same row numbers, for other records."""
    return [
        lines[0],
        *(line[: line.find(",") + 1] + f"topicb1 {n}" for n, line in enumerate(lines[1:])),
    ]


@pytest.mark.parametrize("migrated_first", [False, True])
@pytest.mark.parametrize(
    ("name", "change", "rows"),
    [
        ("cases.csv", grow, 50),
        ("calls.csv", grow, 50),
        ("calls.csv", lambda lines: [lines[0], *reversed(lines[1:])], 49),
        ("cases.csv", lambda lines: [lines[0], "C-001,topicb1", *lines[2:]], 49),
        ("cases.csv", lambda lines: lines[:1], 49),
        ("cases.csv", renumber, 89),
        ("calls.csv", renumber, 57),
    ],
)
def test_rows_without_a_hash_are_neither_lost_nor_doubled(
    released_office, migrated_first, name, change, rows
):
    office, file = released_office, released_office.inbox / name
    if migrated_first:
        assert masm(*office.command) == 0
    file.write_text("\n".join(change(file.read_text().splitlines())) + "\n")
    assert masm(*office.command) == 0
    assert len(rows_in(office)) == rows


@pytest.mark.parametrize("options", [(), ("--reclassify", "--seed=1")])
def test_a_moved_inbox_doubles_no_row(released_office, options):
    office, moved = released_office, released_office.inbox.with_name("moved")
    office.inbox.rename(moved)
    assert masm("classify", moved, *office.command[2:], *options) == 0
    assert [row["id"] for row in rows_in(office)] == [row["id"] for row in office.rows]


def test_an_old_row_is_not_taken_for_another_record_with_the_same_answer(released_office):
    """The toy classifier ignores punctuation, so these get the answers of the old rows."""
    inbox = released_office.inbox
    letter, calls = inbox / "letters/17.txt", inbox / "calls.csv"
    (inbox / "letters/18.txt").write_text(letter.read_text().strip() + " !")
    letter.unlink()
    lines = calls.read_text().splitlines()
    calls.write_text("\n".join([lines[0], lines[1] + " !", *renumber(lines)[2:]]) + "\n")
    assert masm(*released_office.command) == 0
    rows = rows_in(released_office)
    assert len(rows) == 49 + 1 + 8
    old, new = (row["confidence"] for row in rows if row["id"].startswith("letters"))
    assert old == pytest.approx(new, abs=1e-4)


def test_a_compressed_file_doubles_no_row(released_office):
    for file in list(released_office.inbox.glob("*.csv")):
        file.with_suffix(".csv.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    assert masm(*released_office.command) == 0
    assert len(rows_in(released_office)) == 49


def test_released_parts_outlive_their_manifests(released_office):
    shutil.rmtree(released_office.results / "_manifests")
    (released_office.inbox / "cases.csv").unlink()
    assert masm(*released_office.command) == 0
    assert [row["id"] for row in rows_in(released_office)] == [
        row["id"] for row in released_office.rows
    ]


def test_old_rows_are_exported_with_their_text_and_their_decisions_outlast_a_reclassify(
    released_office, tmp_path
):
    office, sheet = released_office, tmp_path / "sheet.csv"
    (office.inbox / "calls.csv").write_text("text\n" + "topica0 is another text\n" * 8)
    assert masm("export", office.results, "--out", sheet) == 0
    assert rows_in(office) == office.rows
    texts = {row["id"]: row["text"] for row in read_sheet(office.inbox / "cases.csv")}
    rows = {row["id"]: row for row in read_sheet(sheet)}
    assert {id: rows[id]["text"] for id in texts} == texts
    assert rows["calls.csv:1"]["text"] == ""

    write_sheet([rows["C-001"] | {"decision": "topicd"}], sheet)
    assert masm("decide", office.results, sheet, "--by", "clerk-1") == 0
    for options in [], ["--reclassify"]:
        assert masm(*office.command, *options) == 0
        first = read_results(office.results, filter=pc.field("id") == "C-001").to_pylist()
        assert [(row["label"], row["decided_by"]) for row in first] == [("topicd", "clerk-1")]


def test_from_now_keeps_the_released_answers_of_a_file_that_then_grows(released_office):
    office = released_office
    with office.examples.open("a") as examples:
        examples.write("topica0 topica1 topica2,topica\n")
    assert masm(*office.command, "--from-now") == 0
    with (office.inbox / "cases.csv").open("a") as cases:
        cases.write("C-041,topicd0 topicd1\n")
    assert masm(*office.command) == 0
    others = pc.field("classifier_version") != office.rows[0]["classifier_version"]
    assert read_results(office.results, filter=others)["id"].to_pylist() == ["C-007", "C-041"]
