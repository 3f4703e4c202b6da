"""The endpoint's answers, named classifiers and corrections, without Ray."""

from unittest.mock import Mock

import pytest
from fastapi.testclient import TestClient

from masm_ray import Classifier, read_results
from masm_ray.results.journal import Journal
from masm_ray.storage import Location
from serve_app.routes import build_api
from serve_app.service import Service
from serve_app.settings import Settings
from tests.cli.test_commands import masm
from tests.released.conftest import expected


@pytest.fixture
def client(released):
    settings = Settings(classifier="classifiers/words", results="endpoint")
    service = Service(settings, Classifier.load(settings.classifier), meter=Mock())
    api = build_api(service, {b"key": None})
    with TestClient(api, headers={"Authorization": "Bearer key"}) as client:
        yield client


def stored_answers():
    """In the released columns only, so that answers may gain others."""
    columns = list(expected("endpoint-answers")[0])
    rows = read_results("endpoint").select(columns).to_pylist()
    return [row | {"time": str(row["time"])} for row in rows]


def test_answers_are_read_appended_to_and_compacted(released):
    recorded, (day,) = expected("endpoint-answers"), released.glob("endpoint/date=*")
    assert stored_answers() == recorded

    journal = Journal(Location.of("endpoint"))
    journal.open()
    journal.append([{"request_id": "new", "source_row": 1, "label": "topicd"}])
    answers = stored_answers()
    assert [row for row in answers if row["request_id"] != "new"] == recorded
    assert [row["label"] for row in answers if row["request_id"] == "new"] == ["topicd"]

    # On the day of an upgrade, files of both versions are merged.
    for part in list(released.glob("endpoint/date=*/*.parquet")):
        part.rename(day / part.name)
    assert masm("compact", "endpoint") == 0
    assert len(list(released.glob("endpoint/date=*/*.parquet"))) == 1
    assert stored_answers() == answers


@pytest.mark.parametrize(
    ("name", "refitted", "examples"), [("default", "default-corrected", 17), ("desk", "desk", 9)]
)
def test_corrections_are_listed_and_taught_in_a_refit(client, name, refitted, examples):
    """Each gains a class, and one of desk's corrections overrules an example."""
    recorded = {each["text"]: each["label"] for each in expected("corrections")[name]}
    listed = client.get(f"/v1/classifiers/{name}/corrections").json()
    assert sorted((each["text"], each["label"]) for each in listed) == sorted(recorded.items())

    refit = client.post(f"/v1/classifiers/{name}/refit", json={}).raise_for_status().json()
    assert refit["held_back"] == (name == "default")  # The server lacks that one's corpus.
    if refit["held_back"]:
        client.post(f"/v1/classifiers/{name}/accept").raise_for_status()
    rows = Classifier.load(f"endpoint/_classifiers/{refitted}").examples.rows
    taught = [(row.text, *row.labels) for row in rows]
    assert sorted(pair for pair in taught if pair[0] in recorded) == sorted(recorded.items())
    assert len(taught) == examples
