import re
from datetime import UTC, datetime
from pathlib import Path

from masm_ray import Classifier
from masm_ray.bulk import BulkJob
from masm_ray.bulk.summary import rolled_up
from masm_ray.reports.run_report import write_report
from tests.browser import screenshot
from tests.bulk.class_kinds import CIVIL, PENAL, A, B, C, D, about, fitted
from tests.toy import toy_model

MARKUP = "<img src=x onerror=alert(1)>"


def records_about(path, **counts):
    texts = [about(topic) for topic, count in counts.items() for _ in range(count)]
    path.write_text("id,text\n" + "".join(f"{path.stem}{n},{t}\n" for n, t in enumerate(texts)))


def reported(inbox, out, classifier):
    job = BulkJob(inbox, out)
    return Path(str(write_report(job.run(classifier), classifier.corpus_counts, job.out)))


def rows_of(page, anchor):
    rows = page.locator(f"#{anchor} tr:has(td)").all()
    return [[cell.strip() for cell in row.locator("td").all_inner_texts()] for row in rows]


def test_a_nightly_report_shows_inputs_totals_and_shifts_in_both_languages(open_page, tmp_path):
    inbox, classifier = tmp_path / "in", fitted()
    inbox.mkdir()
    records_about(inbox / "monday.csv", **{A: 30, B: 28, C: 33, D: 29})
    first = open_page(reported(inbox, tmp_path / "out", classifier).as_uri()).inner_text("body")
    assert "No shift from the records used for fitting" in first and "previous run" not in first

    (inbox / "monday.csv").unlink()
    records_about(tuesday := inbox / f"{MARKUP}.csv", **{A: 50, B: 0, C: 25, D: 25})
    tuesday.write_text(tuesday.read_text() + "empty,\n")
    before = datetime.now(UTC).replace(microsecond=0)
    report = reported(inbox, tmp_path / "out", classifier)
    page = open_page(report.as_uri())
    screenshot(page, "report-en")
    assert datetime.fromisoformat(page.get_attribute("time", "datetime")) >= before
    assert rows_of(page, "inputs") == [[f"{tuesday} (1 rejected)", "101"]]
    assert rows_of(page, "gone") == [[f"{inbox / 'monday.csv'} (the file is gone)", "120"]]
    assert [count for _, count in rows_of(page, "totals")] == ["221", "1", "2"]
    changes = {row[0]: row[3] for row in rows_of(page, "classes")}
    assert changes == {A: "+25.0", B: "-23.3", C: "", D: ""}
    shown = page.inner_text("body")
    assert "Shift from the previous run: about 25.0%" in shown and "the text is empty" in shown
    assert about(A) not in report.read_text("utf-8")

    page.get_by_label("中文").check()
    screenshot(page, "report-zh")
    shown = page.inner_text("body").replace(str(inbox), "")
    assert "已读取 101 条记录" in shown and "文本为空" in shown
    assert not re.search("[a-z]+ [a-z]+ [a-z]+", shown)

    BulkJob(inbox, tmp_path / "out", prune=True, force=True).run(classifier)
    page.reload()
    assert "monday" not in page.content() and MARKUP in page.inner_text("#inputs")


def test_a_file_is_compared_with_its_last_report_unless_the_classifier_has_changed(tmp_path):
    records, out = tmp_path / "in.csv", tmp_path / "out.csv"
    records_about(records, **{A: 40})
    chinese = Classifier.fit({"租赁": [about(A)], "工资": [about(B)]}, model=toy_model())
    pages = [
        reported(records, out, each).read_text("utf-8") for each in (fitted(), fitted(), chinese)
    ]
    assert ["previous run" in page for page in pages] == [False, True, False]
    assert ['id="zh" checked' in page for page in pages] == [False, False, True]


def test_a_class_that_is_not_as_deep_as_a_level_counts_there_as_itself():
    counts = {"a > b > c": 1, "a > b > d": 2, "a > e": 4, "f": 8}
    assert rolled_up(counts, 1) == {"a": 7, "f": 8}
    assert rolled_up(counts, 2) == {"a > b": 3, "a > e": 4, "f": 8}


def test_the_report_counts_every_label_and_rolls_up_by_level(open_page, tmp_path):
    records, classifier = tmp_path / "in.csv", fitted(several=True, nested=True)
    records.write_text(f"text,parent\n{about(A, C)},\n{about(A, B)},CONFIDENTIAL\n")
    report = reported(records, tmp_path / "out", classifier)
    page = open_page(report.as_uri())
    screenshot(page, "report-hierarchy")
    assert [row[:2] for row in rows_of(page, "level-1")] == [[CIVIL, "3"], [PENAL, "1"]]
    shown = page.inner_text("body")
    assert "4 in all" in shown and "No record was rejected" in shown
    assert [count for _, count in rows_of(page, "warnings")] == ["1"]
    assert "CONFIDENTIAL" not in report.read_text("utf-8")
