from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from masm_ray import LLM, Classifier
from masm_ray.storage import Location
from serve_app import discovery
from serve_app.registry import Registry
from serve_app.routes import build_api
from tests.discovery.records import topical
from tests.llm.stand_in import stand_in, subject_of
from tests.toy import TOPICS

LABELS = topical(60, 50, 40, 30)
RECORDS = [{"id": 100 + place, "text": text} for place, text in enumerate(LABELS)]


@pytest.fixture(scope="module")
def fitted(model):
    return Classifier.fit([*topical(5, 5, 5, seed=1).items()], [*topical(50, 50, 50)], model=model)


@pytest.fixture
def service(fitted, tmp_path, monkeypatch):
    """Without Ray. tests/serve_app/test_endpoint.py has the route with its task."""
    here = SimpleNamespace(stub=lambda function: function)
    monkeypatch.setattr(discovery, "run_as_task", lambda prepare, *_: prepare(here)())
    registry = Registry(Location.of(tmp_path), fitted)
    return SimpleNamespace(registry=registry, settings=SimpleNamespace(llm=None))


@pytest.fixture
def post(service):
    with TestClient(build_api(service, {b"key": None})) as client:
        yield lambda key="key", **body: client.post(
            "/v1/discover",
            json={"records": RECORDS} | body,
            headers={"Authorization": f"Bearer {key}"},
        )


def test_each_record_gets_its_group(post):
    found = post(records=[*RECORDS, {"text": None}], groups=4).json()
    assert found["group_numbers"] == [TOPICS.index(topic) + 1 for topic in LABELS.values()] + [None]
    assert [group["size"] for group in found["groups"]] == [60, 50, 40, 30]
    assert all(record in RECORDS[:60] for record in found["groups"][0]["typical"])


def test_with_a_classifier_only_what_fits_no_class_is_grouped(post):
    assert post(classifier="default").json()["groups"][0]["keywords"] == [TOPICS[3]]


def test_keywords_leave_only_if_the_operator_lets_records_leave(post, service):
    with stand_in(lambda request: {"name": subject_of(request)}) as server:
        service.settings.llm = LLM(server.url, "m")
        assert post(suggest_labels=True).status_code == 422
        service.settings.llm = LLM(server.url, "m", labels=10)
        assert post().status_code == 200 and not server.requests
        groups = post(suggest_labels=True, groups=4).json()["groups"]
    assert [group["suggested_label"] for group in groups] == TOPICS[:4]


def test_refusals(post, monkeypatch):
    assert post(key="wrong").status_code == 401
    assert post(classifier="absent").status_code == 404
    for bad in ({"records": []}, {"records": [{}]}, {"records": [{}] * 10_001}, {"groups": 0}):
        assert post(**bad).status_code == 422
    monkeypatch.setattr(discovery, "MAX_WAITING", 0)
    assert post().status_code == 429
