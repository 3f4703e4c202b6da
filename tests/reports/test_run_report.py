import shutil
from pathlib import Path

import pytest

from masm_ray import Classifier
from masm_ray.reports.run_report import shift_from
from tests.browser import screenshot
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
