import shutil
from pathlib import Path

import pytest

from masm_ray import Classifier
from masm_ray.bulk import BulkJob
from masm_ray.bulk.summary import rolled_up
from masm_ray.reports.run_report import shift_from, write_report
from tests.browser import screenshot
from tests.bulk.class_kinds import CIVIL, PENAL, A, B, C, about, fitted
from tests.cli.test_commands import masm
from tests.conftest import column

MARKUP = '"><script>alert(1)</script>'


def test_the_shift_is_the_share_of_records_that_would_have_to_move():
    shift = shift_from("then", {"a": 30, "b": 10}, {"a": 5, "b": 3, "c": 2})
    assert shift.by_class == pytest.approx({"a": -0.25, "b": 0.05, "c": 0.2})
    assert shift.total == pytest.approx(0.25)


@pytest.mark.parametrize(("language", "out"), [("en", "results"), ("zh", "results.csv")])
def test_the_report_shows_counts_and_shifts_but_no_record(
    open_page, tmp_path, capsys, language, out
):
    texts, inbox = column(f"{language}/records.csv", "text"), tmp_path / "in"
    examples = f"examples/{language}/examples.csv"
    Classifier.fit(examples, texts, {MARKUP: "recipes"}).save(tmp_path / "classifier")
    inbox.mkdir()
    shutil.copy(f"examples/{language}/records.csv", inbox)
    command = ("classify", inbox, "--classifier", tmp_path / "classifier", "--out", tmp_path / out)
    assert masm(*command) == 0
    (inbox / "records.csv").write_text("text,id\n,1\n" + f'"{texts[0]}",2\n' * 5, "utf-8")
    assert masm(*command) == 0

    report = Path(capsys.readouterr().out.splitlines()[-1].removeprefix("The report is "))
    page = open_page(report.as_uri())
    screenshot(page, f"report-{language}")
    shown = page.inner_text("body")
    assert "6 records read" in shown and "the text is empty" in shown and MARKUP in shown
    assert "Shift from the previous run: 8" in shown
    assert (
        "Shift from the records used for fitting: 8" in shown and "should check the label" in shown
    )
    assert page.locator("#classes tr").nth(1).locator("td").nth(1).inner_text() == "5"
    assert texts[0][:12] not in report.read_text("utf-8")


def test_a_class_that_is_not_as_deep_as_a_level_counts_there_as_itself():
    counts = {"a > b > c": 1, "a > b > d": 2, "a > e": 4, "f": 8}
    assert rolled_up(counts, 1) == {"a": 7, "f": 8}
    assert rolled_up(counts, 2) == {"a > b": 3, "a > e": 4, "f": 8}


def test_the_report_counts_every_label_and_rolls_up_by_level(open_page, tmp_path):
    records, classifier = tmp_path / "in.csv", fitted(several=True, nested=True)
    records.write_text(f"text,parent\n{about(A, C)},\n{about(A, B)},CONFIDENTIAL\n")
    job = BulkJob(records, tmp_path / "out")
    report = Path(str(write_report(job.run(classifier), classifier.corpus_counts, job.out)))
    page = open_page(report.as_uri())
    screenshot(page, "report-hierarchy")
    rows = [row.locator("td").all_inner_texts()[:2] for row in page.locator("#level-1 tr").all()]
    assert rows == [[], [CIVIL, "3"], [PENAL, "1"]]
    shown = page.inner_text("body")
    assert "4 in all" in shown and "this run's labels would" in shown
    assert "one of the classifier's: 1" in shown and "No record was rejected" in shown
    assert "CONFIDENTIAL" not in report.read_text("utf-8")
