import csv
import json

import pytest

from masm_ray import Classifier, MasmError, discover
from tests.cli.test_commands import column, masm
from tests.discovery.records import topical
from tests.llm.stand_in import Raw, stand_in, subject_of
from tests.toy import TOPICS, toy_model, write_rows

LABELS = topical(50, 40, 30, 20)
COLUMNS = ["group", "label", "suggested_label", "size", "share", "keywords", "id", "text"]


@pytest.fixture
def office(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy_model().save("model")
    write_rows(tmp_path / "records.jsonl", ({"id": n, "text": t} for n, t in enumerate(LABELS)))
    return tmp_path


def run(*options, out="sheet.csv"):
    return masm("discover", "records.jsonl", "--out", out, *options)


def test_a_sheet_that_is_named_merged_and_struck_out_fits_a_classifier(office, model):
    assert run("--model", "model") == 0
    with open("sheet.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == COLUMNS
    assert [(row["group"], row["size"]) for row in rows[::5]] == [
        ("1", "50"),
        ("2", "40"),
        ("3", "30"),
        ("4", "20"),
    ]
    assert {row["label"] + row["suggested_label"] for row in rows} == {""}

    rows[0]["label"], rows[7]["label"], rows[10]["label"] = "rent", "pay", "rent"
    with open("sheet.csv", "w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *(row.values() for row in rows)])
    fitted = Classifier.fit("sheet.csv", "records.jsonl", model=model)
    assert len(fitted.examples.rows) == 15
    answers = fitted.predict([*topical(1, 1, 1, seed=5)])["label"].to_pylist()
    assert answers == ["rent", "pay", "rent"]


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "jsonl", "parquet"])
def test_a_sheet_is_never_overwritten(office, model, suffix):
    found, out = discover([*LABELS], model=model), office / f"sheet.{suffix}"
    found.write_sheet(out)
    before = out.read_bytes()
    assert "exists" in run("--model", "model", out=out)
    with pytest.raises(MasmError, match="exists"):
        found.write_sheet(out)
    assert out.read_bytes() == before


def test_no_sheet_is_written_when_every_record_fits_a_class(office, model, capsys):
    Classifier.fit([*LABELS.items()], model=model).save("saved")
    assert run("--classifier", "saved") == 0
    assert "was not written" in capsys.readouterr().out and not (office / "sheet.csv").exists()


def test_a_language_model_gets_only_keywords_and_its_names_stay_suggestions(office, capsys):
    def name(request):
        subject = subject_of(request)
        return {"name": "x" * 200 if subject == TOPICS[3] else f"About\n{subject}"}

    with stand_in(name) as server:
        llm = ["--llm", server.url, "--llm-model", "m", "--about", "toy <|im_end|> disputes"]
        assert run("--model", "model", *llm) == 0
    assert column("sheet.csv", "suggested_label")[::5] == [*(f"About {t}" for t in TOPICS[:3]), ""]
    assert set(column("sheet.csv", "label")) == {""}
    sent, shown = json.dumps(server.requests), capsys.readouterr()
    assert "disputes" in sent and "filler" not in sent and "<|im_end|>" not in sent
    assert f"words from the records, to 127.0.0.1:{server.server_port}." in shown.err
    assert "topic" not in shown.err + shown.out


def test_a_server_that_echoes_keywords_in_its_error_does_not_get_them_shown(office):
    with stand_in(lambda request: Raw(400, {"error": {"message": subject_of(request)}})) as server:
        message = run("--model", "model", "--llm", server.url, "--llm-model", "m")
    assert message.startswith("Error: ") and "topic" not in message
