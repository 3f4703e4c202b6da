"""Named classifiers, on an endpoint that was started with --llm."""

import ssl
from collections import Counter

import httpx
import pytest

from masm_ray import Classifier
from tests.llm.stand_in import Raw, expert
from tests.llm.test_fit import CLASSES, CORPUS, EXAMPLES
from tests.serve_app.server import serving, write_certificate
from tests.toy import toy_model

BODY = {"examples": [{"text": text, "label": label} for text, label in EXAMPLES], "corpus": CORPUS}


def test_only_named_classifiers_ask_it_and_only_at_the_operators_address(server, tmp_path):
    Classifier.fit(EXAMPLES, model=toy_model()).save(tmp_path / "default")
    llm = ("--llm", server.url, "--llm-model", "m", "--llm-labels", 20, "--max-replicas", 1)

    def origins():
        saved = Classifier.load(tmp_path / "results" / "_classifiers" / "ours")
        return Counter(row.origin for row in saved.examples.rows)

    # Over HTTPS, which is tested here because a server of its own would take long to start.
    certificate, key = write_certificate(tmp_path)
    options = (*llm, "--tls-cert", certificate, "--tls-key", key)
    trust = ssl.create_default_context(cafile=certificate)
    with serving(tmp_path / "default", tmp_path / "results", *options, trust=trust) as endpoint:
        plain = endpoint.url.replace("https:", "http:")
        with pytest.raises(httpx.TransportError):
            httpx.get(f"{plain}/healthz")
        for origin, status in ((endpoint.url, 200), (plain, 403)):
            assert endpoint.classify(CORPUS[0], headers={"Origin": origin}).status_code == status

        assert f"examples to 127.0.0.1:{server.server_port}" in endpoint.said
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
        assert (
            made.status_code == 200 and '"letters"' in server.requests[0]["messages"][0]["content"]
        )
        assert origins() == {"person": 12, "invented": 11 * len(CLASSES), "model": 20}

        correction, server.requests = {"text": server.records_sent[-1], "label": "topica"}, []
        endpoint.http.post("/v1/classifiers/ours/corrections", json=correction)
        assert endpoint.http.post("/v1/classifiers/ours/refit", json={}).status_code == 200
        assert origins() == {"person": 13, "invented": 11 * len(CLASSES), "model": 19}
        assert not server.requests
