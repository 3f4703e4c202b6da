import csv
import json
import shutil
from collections import Counter
from datetime import UTC, datetime
from functools import cache

import pyarrow.dataset
import pytest

from masm_ray import Classifier, MasmError, read_results
from masm_ray.bulk import BulkJob
from masm_ray.results import decisions
from masm_ray.results.audits import audit_report, draw_sample
from masm_ray.results.decisions import Decision, DecisionLog
from masm_ray.storage import Location
from tests.bulk import class_kinds
from tests.cli.test_commands import masm
from tests.toy import TOPICS, toy_model, toy_pairs

PAIRS = toy_pairs(200, classes=5, seed=1)
TRUTH = {str(number): label for number, (_, label) in enumerate(PAIRS)}


@cache
def classifier(shots=2):
    return Classifier.fit(toy_pairs(shots, classes=5), model=toy_model())


def write(path, rows, header=("id", "text", "Filed", "office")):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


class Audited:
    """A thousand records and one that is rejected, and a clerk who is never wrong."""

    def __init__(self, folder):
        self.inbox, self.path = folder / "in", folder / "out"
        self.out, self.log = Location.of(self.path), DecisionLog(Location.of(self.path))

    def classify(self, fitted=None, **options):
        BulkJob(self.inbox, self.path, effort="thorough", **options).run(fitted or classifier())

    def rows(self):
        columns = ["record", "id", "label", "confidence", "status"]
        return {row["record"]: row for row in read_results(self.path, columns).to_pylist()}

    def decide(self, records, by="clerk-1", labels=lambda id: (TRUTH[id],)):
        rows = self.rows()
        ids = {record: rows[record]["id"] for record in records}
        self.log.decide([Decision(r, id, labels(id), "text") for r, id in ids.items()], by)

    def audit(self, size=300):
        self.decide(records := draw_sample(self.out, size).records)
        return records

    def codes(self, precision=0.8):
        return [note.code for note in audit_report(self.out, precision).notes]


@pytest.fixture(scope="module")
def first_night(tmp_path_factory):
    audited = Audited(tmp_path_factory.mktemp("audited"))
    audited.inbox.mkdir()
    rows = [
        (n, text, f"{1 + n % 28}/{1 + n % 2}/2024", "north" * (n < 100))
        for n, (text, _) in enumerate(PAIRS)
    ]
    write(audited.inbox / "a.csv", [*rows, ("empty", "", "", "")])
    audited.classify()
    return shutil.copytree(audited.inbox.parent, tmp_path_factory.mktemp("copy") / "c"), audited


@pytest.fixture
def audited(first_night):
    copy, first = first_night
    shutil.rmtree(folder := first.inbox.parent)
    return Audited(shutil.copytree(copy, folder))


def test_an_audit_tells_the_accuracy_the_threshold_and_the_true_counts(audited):
    rows = audited.rows()
    is_right = {record: row["label"] == TRUTH.get(row["id"]) for record, row in rows.items()}
    before = audit_report(audited.out)
    assert (before.records, before.rejected, before.corrected) == (1000, 1, False)
    raw = Counter(row["label"] for row in rows.values() if row["label"])
    assert {count.label: count.raw for count in before.classes} == raw
    assert before.classes[0].estimate is None and audited.codes() == ["no_audit"]

    sampled = audited.audit()
    report = audit_report(audited.out, 0.95, by="filed")
    assert report.accuracy.estimate == sum(is_right[record] for record in sampled) / 300 < 0.95
    assert report.notes == [] and sum(count.estimate for count in report.classes) == 1000
    assert all(count.low <= 200 <= count.high for count in report.classes)
    errors = [(abs(count.estimate - 200), abs(count.raw - 200)) for count in report.classes]
    assert sum(corrected for corrected, _ in errors) < sum(raw for _, raw in errors)
    assert [(g.name, g.records) for g in report.groups] == [("2024-01", 500), ("2024-02", 500)]
    assert all(c.low <= 100 <= c.high for group in report.groups for c in group.classes)

    audited.log.follow(report.threshold_to_follow())
    filed = [r for r, row in audited.rows().items() if row["status"] == "ok" and r not in sampled]
    assert len(filed) < report.threshold.records <= len(filed) + 300
    assert sum(is_right[record] for record in filed) >= 0.95 * len(filed) > 100


def test_a_sample_is_random_and_a_larger_one_begins_with_it(audited):
    rows, first = audited.rows(), draw_sample(audited.out, 100).records
    classes = Counter(
        TRUTH[rows[record]["id"]] for record in first
    )  # The input is sorted by class.
    assert len(set(first)) == 100 and len(classes) == 5 and max(classes.values()) < 35
    assert draw_sample(audited.out, 40).records == first[:40]
    assert len(audited.log.read().rules.audits) == 1
    everything = draw_sample(audited.out, 5_000).records
    assert len(everything) == 1000 and everything[:100] == first
    assert len({*draw_sample(audited.out, 100, seed=1).records} & {*first}) < 25


def test_a_record_with_many_rows_weighs_as_many(tmp_path):
    audited, text = Audited(tmp_path), PAIRS[0][0]
    audited.inbox.mkdir()
    write(audited.inbox / "a.csv", [[text]] * 900 + [[t] for t, _ in PAIRS[-100:]], ["text"])
    audited.classify()
    audit = draw_sample(audited.out, 100)
    assert 80 < len(audit.repeats) == 100 - len(audit.records)
    audited.decide(audit.records, labels=lambda id: () if id == "a.csv:900" else (TOPICS[4],))
    report = audit_report(audited.out)
    assert report.sample.used == 100 and report.accuracy.estimate < 0.2
    assert (report.classes[0].label, report.classes[0].low) == (None, 900)


def test_the_report_says_when_the_sample_is_undecided_incomplete_or_too_small(audited):
    rows, records = audited.rows(), draw_sample(audited.out, 300).records
    audited.decide(records, by="model:any")
    wrong = [record for record in records if rows[record]["label"] != TRUTH[rows[record]["id"]]]
    audited.decide(wrong[-10:])  # as a review of doubtful records would
    assert audited.codes() == ["undecided"] and not audit_report(audited.out).corrected

    audited.decide(set(records) - set(wrong))
    skipping = audit_report(audited.out, 0.95)
    assert skipping.notes[0].code == "incomplete"
    audited.decide(wrong)
    whole = audit_report(audited.out, 0.95)
    assert skipping.accuracy.estimate > whole.accuracy.estimate
    assert skipping.threshold == whole.threshold

    audited.decide(draw_sample(audited.out, 12, seed=1).records)
    assert audited.codes() == ["too_small"] and audit_report(audited.out, 0.8).size_needed > 12
    assert audited.codes(0.9999) == ["few_records"]
    draw_sample(audited.out, 900, seed=2)
    assert audited.codes() == ["newer_sample", "too_small"]


def test_records_that_came_after_the_sample_are_pointed_out(audited):
    first = audited.audit()
    write(audited.inbox / "b.csv", [(f"b{n}", PAIRS[n][0], "", "") for n in range(50)])
    audited.classify()
    [note] = audit_report(audited.out, 0.8).notes
    assert "older than 50 of the 1,050 records" in note.message
    assert 270 < len({*draw_sample(audited.out, 300).records} & {*first}) < 300


def test_a_new_classifier_is_not_judged_on_what_it_may_have_learned(audited, monkeypatch):
    monkeypatch.setattr(decisions, "_now", lambda: datetime(2020, 1, 1, tzinfo=UTC))
    sampled = audited.audit()
    audited.log.follow(audit_report(audited.out, 0.8).threshold_to_follow())
    reviewed = [r for r, row in audited.rows().items() if row["id"] in TRUTH and r not in sampled]
    audited.decide(reviewed[10:])
    audited.classify(classifier(shots=5), reclassify=True)
    assert {"new_classifier", "void_threshold"} <= {*audited.codes()}
    assert {*audited.audit(1000)} == {*sampled, *reviewed[:10]}
    report = audit_report(audited.out)
    assert report.following is None and report.sample.used == 310
    assert {(c.raw, c.estimate, c.low, c.high) for c in report.classes} == {(200,) * 4}


def test_a_threshold_is_only_for_the_records_of_the_present_classifier(audited):
    audited.audit()
    write(audited.inbox / "b.csv", [(n, f"{t} filler1", "", "") for n, (t, _) in enumerate(PAIRS)])
    audited.classify(classifier(shots=5), from_now=True)
    before = audit_report(audited.out, 0.8)
    assert before.accuracy and not before.threshold and "other_classifiers" in audited.codes()
    audited.audit()
    assert 0.4 < audit_report(audited.out, 0.8).threshold.share <= 0.5


def test_counts_follow_a_merge_of_classes(audited):
    audited.audit()
    before = audit_report(audited.out).accuracy.estimate
    audited.log.rename_class(TOPICS[0], TOPICS[1], "clerk-1")
    report = audit_report(audited.out)
    assert len(report.classes) == 4 and report.classes[0].low <= 400 <= report.classes[0].high
    assert report.accuracy.estimate >= before


def test_a_record_with_several_labels_is_right_only_if_all_are(tmp_path):
    audited, (a, b, c, _) = Audited(tmp_path), class_kinds.PATHS
    audited.inbox.mkdir()
    write(audited.inbox / "a.csv", [(n, class_kinds.about(a, b), "", "") for n in range(4)])
    audited.classify(class_kinds.fitted(several=True))
    truth = {"0": (b, a), "1": (a,), "2": (a, b, c), "3": ()}
    audited.decide(draw_sample(audited.out, 4).records, labels=truth.get)
    report = audit_report(audited.out)
    assert report.multi_label and report.accuracy.estimate == 0.25
    assert {n.label: n.estimate for n in report.classes if n.high} == {a: 3, b: 2, c: 1, None: 1}


def test_counts_by_a_column_or_by_the_month_of_the_run(audited):
    def sizes(by):
        return {group.name: group.records for group in audit_report(audited.out, by=by).groups}

    assert sizes("office") == {"north": 100, None: 900}
    [(month, records)] = sizes("month").items()
    assert datetime.strptime(month, "%Y-%m").year >= 2025 and records == 1000
    with pytest.raises(MasmError, match=r"no column 'ofice'\. They have 'id', 'text', 'Filed'"):
        sizes("ofice")
    write(audited.inbox / "b.csv", [("b", "some text", "", "")])
    audited.classify()
    with pytest.raises(MasmError, match="over 1,000 values"):
        sizes("id")
    shutil.rmtree(audited.inbox)
    with pytest.raises(MasmError, match="input files are gone"):
        sizes("office")


def test_the_command_makes_ok_follow_the_threshold_and_stop(audited, capsys):
    def statuses():
        table = pyarrow.dataset.dataset(audited.path).to_table(["id", "status"])
        return Counter(table["status"].to_pylist())

    assert "no threshold to follow" in masm("report", audited.path, "--follow")
    assert f"masm export {audited.path} --sample 300" in capsys.readouterr().out
    assert "such as 0.95" in masm("report", audited.path, "--precision", 95)
    audited.audit()
    assert masm("report", audited.path, "--no-follow", "--precision", 0.8, "--by", "Filed") == 0
    own, shown = statuses(), capsys.readouterr().out
    assert "can be filed unseen: those" in shown and "Filed 2024-02: 500 records" in shown
    assert masm("report", audited.path, "--follow", "--precision", 0.8, "--json") == 0
    report = json.loads(capsys.readouterr().out)
    assert report["following"]["confidence"] == report["threshold"]["confidence"]
    assert statuses() != own
    assert masm("report", audited.path, "--no-follow") == 0 and statuses() == own
