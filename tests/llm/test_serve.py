"""Named classifiers, on an endpoint that was started with --llm."""

from collections import Counter

import pytest

from masm_ray import LLM, Classifier
from tests.llm.stand_in import Raw, expert
from tests.llm.test_fit import CLASSES, CORPUS, EXAMPLES
from tests.serve_app.light import serving_lightly
from tests.serve_app.server import serving
from tests.toy import toy_model

BODY = {"examples": [{"text": text, "label": label} for text, label in EXAMPLES], "corpus": CORPUS}


@pytest.fixture(params=["without Ray", pytest.param("masm serve", marks=pytest.mark.soak)])
def endpoint(request, server, tmp_path):
    places = tmp_path / "default", tmp_path / "results"
    Classifier.fit(EXAMPLES, model=toy_model()).save(places[0])
    if request.param == "without Ray":
        with serving_lightly(*places, llm=LLM(server.url, "m", labels=20)) as running:
            yield running
    else:
        llm = ("--llm", server.url, "--llm-model", "m", "--llm-labels", 20)
        with serving(*places, *llm, "--max-replicas", 1) as running:
            assert f"examples to 127.0.0.1:{server.server_port}" in running.said
            yield running


def test_only_named_classifiers_ask_it_and_only_at_the_operators_address(server, endpoint):
    def origins():
        saved = Classifier.load(endpoint.results / "_classifiers" / "ours")
        return Counter(row.origin for row in saved.examples.rows)

    assert endpoint.classify(CORPUS[0], examples=BODY["examples"]).status_code == 200
    for field in ("llm", "llm_model", "llm_labels"):
        refused = endpoint.http.put("/v1/classifiers/ours", json=BODY | {field: server.url})
        assert refused.status_code == 422
    assert not server.requests

    server.answer = lambda _: Raw(404)
    failed = endpoint.http.put("/v1/classifiers/ours", json=BODY)
    assert failed.status_code == 502 and str(server.server_port) not in failed.text

    server.answer, server.requests = expert, []
    made = endpoint.http.put("/v1/classifiers/ours", json=BODY | {"about": "letters"})
    assert made.status_code == 200 and '"letters"' in server.requests[0]["messages"][0]["content"]
    assert origins() == {"person": 12, "invented": 11 * len(CLASSES), "model": 20}

    correction, server.requests = {"text": server.records_sent[-1], "label": "topica"}, []
    endpoint.http.post("/v1/classifiers/ours/corrections", json=correction)
    assert endpoint.http.post("/v1/classifiers/ours/refit", json={}).status_code == 200
    assert origins() == {"person": 13, "invented": 11 * len(CLASSES), "model": 19}
    assert not server.requests
