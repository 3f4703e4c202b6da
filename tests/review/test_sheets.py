"""`masm export`, and `masm decide` with the sheet as people send it back."""

import json
import re
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest

from masm_ray.records import limits
from masm_ray.results.sheets.export import export
from tests.bulk.class_kinds import A, B, C, about
from tests.cli.test_commands import masm
from tests.review.conftest import cases, read_sheet, write_sheet

DECIDE = ("decide", "out", "sheet.csv", "--by", "clerk-1")


def decided(desk):
    return {id: label for id, (label, by) in desk.rows("label", "decided_by").items() if by}


def test_an_export_has_the_inputs_columns_then_an_empty_decision_then_the_answer(desk):
    row = {"id": "x", "court": "=cmd()", "text": about(B), "label": "theirs", "record": "7"}
    Path("in/cases.csv").unlink()
    Path("in/new.jsonl").write_text(json.dumps(row))
    desk.night(prune=True, force=True)
    [exported] = desk.export()
    assert list(exported.items())[:7] == [
        *{"id": "x", "court": "'=cmd()", "text": about(B), "input_label": "theirs"}.items(),
        *{"input_record": "7", "decision": "", "label": B}.items(),
    ]


@pytest.mark.parametrize("ending", ["xlsx", "jsonl", "parquet"])
def test_each_format_is_written_and_read_back(desk, ending):
    export(desk.location, f"sheet.{ending}", extra={"decision": C})
    assert masm("decide", "out", f"sheet.{ending}", "--by", "clerk-1") == 0
    assert decided(desk) == dict.fromkeys(cases(range(12)), C)
    assert masm("export", "out", "--out", f"again.{ending}") == 0


def test_filters_by_status_class_and_either_date(desk):
    lines = [f"d{day},{about(A)},{day}/03/2024" for day in (1, 2, 30)]
    Path("in/cases.csv").write_text("\n".join(["id,text,Filed", *lines, "empty,,"]))
    desk.night(prune=True, force=True)

    def ids(*options):
        return [row["id"] for row in desk.export(*options)]

    today = datetime.now(UTC).date()
    assert ids("--status", "rejected") == ["empty"]
    assert ids("--class", A.upper(), "--since", today - timedelta(1)) == ["d1", "d2", "d30"]
    assert ids("--class", B) == ids("--until", today - timedelta(2)) == []
    assert Path("sheet.csv").read_text("utf-8-sig").startswith('"id","text","decision","label"')
    assert ids("--date-column", "filed", "--since", "2024-03-02") == ["d2", "d30"]
    assert ids("--date-column", "filed", "--until", "2024-03-02") == ["d1", "d2"]
    assert f"but there is '{A}'" in masm("export", "out", "--out", "x.csv", "--class", f"{A}a")


@pytest.mark.parametrize("seed", range(6))
def test_an_answer_is_never_beside_another_text(desk, seed, monkeypatch):
    """Whatever is done to the file after the run, and whether or not a run follows."""
    monkeypatch.setattr(limits, "BLOCK_BYTES", 1 << 10)
    rng, has_ids = Random(seed), seed % 2
    records = cases(range(100, 160))
    put = lambda rows: desk.put("b.csv", rows if has_ids else list(rows.values()))  # noqa: E731
    put(records)
    desk.night()
    classified = {row["record"]: row["text"] for row in desk.export()}
    changed = dict(rng.sample(sorted(records.items()), 50))
    edited = {id: f"{about(A)} edited {id}" for id in rng.sample(sorted(changed), 10)}
    put(changed | edited)
    if seed >= 4:
        desk.night()
    rows = [row for row in desk.export() if row["record"] in classified]
    assert all(row["text"] in ("", classified[row["record"]]) for row in rows)
    assert sum(bool(row["text"]) for row in rows) == 12 + 40


def test_equal_texts_without_ids_keep_their_own_columns_in_a_changed_file(desk):
    lines = [f"{about(A)},court {number}\n" for number in range(3)]
    Path("in/cases.csv").write_text("".join(["text,court\n", *lines]))
    desk.night(prune=True, force=True)
    Path("in/cases.csv").write_text("".join(["text,court\n", f"{about(B)},new\n", *lines]))
    assert [row["court"] for row in desk.export()] == ["court 0", "court 1", "court 2"]


def test_records_that_are_gone_are_exported_without_text_and_counted(desk, capsys):
    Path("in/cases.csv").unlink()
    assert {row["text"] for row in desk.export() if "text" in row} <= {""}
    assert "12 of them have no text" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("out", "message"),
    [("in/cases.csv", "overwrite an input"), ("out/a.parquet", "inside"), ("a.doc", "a .csv")],
)
def test_an_export_harms_no_input_or_result(desk, out, message):
    assert message in masm("export", "out", "--out", out)


def test_an_export_replaces_a_sheet_only_once_its_decisions_are_recorded(desk):
    rows, again = desk.fill({"000": B}), ("export", "out", "--out", "sheet.csv")
    assert "1 decisions that are not recorded" in masm(*again)
    assert read_sheet() == rows
    assert masm(*DECIDE) == masm(*again) == 0


@pytest.mark.parametrize(
    "saved",
    [
        {"columns": ["decision", "record"]},
        {"columns": ["id", "decision"]},
        {"columns": ["text", "decision"]},
        {"delimiter": ";", "encoding": "cp1252"},
        {"delimiter": "\t", "encoding": "utf-16"},
    ],
)
def test_a_sheet_may_be_sorted_cut_and_saved_in_any_way(desk, saved):
    rows = desk.fill({"000": f" {B.upper()} ", "007": A})
    write_sheet(sorted(rows, key=lambda row: row["decision"])[::-1][:-3], **saved)
    assert masm(*DECIDE) == 0
    assert decided(desk) == {"000": B, "007": A}
    assert sorted(e.text for e in desk.log.examples()) == sorted(cases([0, 7]).values())


def test_an_id_and_a_text_that_a_spreadsheet_spoiled_are_not_what_is_kept(desk):
    rows = desk.fill({"007": A})
    write_sheet([row | {"id": int(row["id"]), "text": row["text"][:9]} for row in rows])
    assert masm(*DECIDE) == 0
    assert decided(desk) == {"007": A}
    assert [example.text for example in desk.log.examples()] == [cases([7])["007"]]


def test_a_sheet_in_chinese_comes_back(desk):
    export(desk.location, "sheet.csv", extra={"decision": C}, language="zh")
    assert "decision" not in read_sheet()[0]
    assert masm(*DECIDE) == 0
    assert len(decided(desk)) == 12


def shifted(rows, column):
    return [row | {column: other[column]} for row, other in pairwise(rows)]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: shifted(rows, "record"), "Line 2 of .* text of another record"),
        (lambda rows: [*rows, rows[0] | {"decision": C}], "Lines 2 and 14 .* one record"),
        (lambda rows: [*rows, rows[2] | {"decision": "topiccc"}], "Line 14 .* there is 'topicc'"),
        (lambda rows: [*rows, rows[2] | {"decision": f"{A}; {B}"}], "Line 14 .* single-label"),
        (lambda rows: [row | {"record": "r12"} for row in rows], "changed by hand"),
        (lambda rows: [row | {"decision": "", "label": C} for row in rows], "'label' is not read"),
        (lambda rows: [{"id": "000", "label": B}], "has no column 'decision'"),
        (lambda rows: [{"id": "other", "decision": B}], "None of the decided records"),
    ],
)
def test_a_faulty_sheet_is_refused_whole_and_without_its_text(desk, spoil, message):
    write_sheet(spoil(desk.fill({"000": B})))
    error = masm(*DECIDE)
    assert re.search(message, error) and "filler" not in error
    assert decided(desk) == {}


def test_a_new_class_must_be_asked_for_once(desk):
    assert desk.decide({"000": "Noise", "001": "noise"}, "--new-classes") == 0
    assert desk.decide({"002": "NOISE"}) == 0
    assert decided(desk) == dict.fromkeys(["000", "001", "002"], "Noise")


def test_a_class_that_was_escaped_for_the_spreadsheet_can_be_copied_from_the_label(desk):
    assert (
        masm("classes", "out", "--rename", A, "+65")
        == masm("classes", "out", "--rename", B, "=b")
        == 0
    )
    write_sheet([row | {"decision": row["label"]} for row in desk.export()[:2]])
    assert masm(*DECIDE) == 0
    assert decided(desk) == {"000": "+65", "001": "=b"}


def test_the_same_sheet_twice_adds_nothing_and_another_clerk_must_overrule(desk):
    desk.decide({"000": B})
    assert masm(*DECIDE) == 0
    assert "clerk-1 gave" in desk.decide({"000": C}, by="clerk-2")
    assert len(desk.log.read().events) == 1
    assert desk.decide({"000": C}, "--overrule", by="clerk-2") == 0
    assert decided(desk) == {"000": C}


def test_a_record_edited_since_the_export_is_left_out_and_named(desk, capsys):
    desk.fill({"000": B, "001": A})
    desk.put("cases.csv", cases(range(12)) | {"000": about(C)})
    desk.night()
    assert masm(*DECIDE) == 0
    assert decided(desk) == {"001": A}
    assert "see lines 2" in capsys.readouterr().out
