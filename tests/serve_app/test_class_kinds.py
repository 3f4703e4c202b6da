"""Several labels and hierarchies, through a real endpoint that speaks HTTPS."""

import base64
import csv
import hashlib
import json
import ssl
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from masm_ray import Classifier, read_results
from masm_ray.bulk import BulkJob
from masm_ray.results.schema import UNKNOWN_PARENT
from tests.bulk.class_kinds import CIVIL, PATHS, PENAL, A, B, C, D, about, fitted, labelled
from tests.serve_app.light import serving_lightly
from tests.serve_app.office import Clerk, doubtful, ok, refused, sheet
from tests.serve_app.server import load, serving, wait_until, write_certificate

ADDED = {"labels", "label_confidences", "parent", "parent_confidence"}
EXAMPLES = [{"text": t, "label": names} for t, names in labelled(3, several=True, nested=False)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    fitted(several=True, nested=True).save(folder / "classifier")
    (folder / "inbox.csv").write_text(sheet(doubtful(4)))
    BulkJob(folder / "inbox.csv", folder / "nightly").run(fitted(several=True, nested=True))
    options = ("--max-replicas", 1, "--review", f"夜间={folder / 'nightly'}")
    certificate, key = write_certificate(folder)
    options += ("--max-queued", 32, "--tls-cert", certificate, "--tls-key", key)
    trust = ssl.create_default_context(cafile=certificate)
    with serving(folder / "classifier", folder / "answers", *options, trust=trust) as running:
        yield running


def results(answer):
    assert answer.status_code == 200, answer.text
    return answer.json()["results"]


def examples_of(server, name):
    rows = Classifier.load(server.results / "_classifiers" / name).examples.rows
    return {row.text: set(row.labels) for row in rows}


@pytest.mark.parametrize("effort", ["fast", "thorough"])
def test_each_record_keeps_its_own_parent_however_requests_are_batched(server, effort):
    records = [{"text": about(A, C), "parent": p} for p in (None, PENAL, CIVIL, "other")] * 8
    with ThreadPoolExecutor(32) as threads:
        singly = list(threads.map(lambda record: server.classify(record, effort=effort), records))
    together = server.classify(*records, effort=effort)
    request = together.json()["request_id"]
    stored = [r for r in read_results(server.results).to_pylist() if r["request_id"] == request]

    both = {PATHS[A], PATHS[C]}
    for rows in ([results(each)[0] for each in singly], results(together), stored):
        assert [set(row["labels"]) for row in rows] == [both, {PATHS[C]}, {PATHS[A]}, both] * 8
        assert [row["reason"] for row in rows] == [None, None, None, UNKNOWN_PARENT] * 8
        assert (rows[1]["parent"], rows[3]["status"]) == (PENAL, "unknown")
        assert len(rows[0]["label_confidences"]) == 2 and rows[0]["parent_confidence"] > 0


def test_plain_http_is_neither_answered_nor_its_own_origin(server):
    plain = server.url.replace("https:", "http:")
    with pytest.raises(httpx.TransportError):
        httpx.get(f"{plain}/healthz")
    for origin, status in ((server.url, 200), (plain, 403)):
        assert server.classify(about(A), headers={"Origin": origin}).status_code == status


def test_a_full_queue_answers_429_and_recovers(server):
    with load(lambda _: server.classify(*[about(A)] * 8, effort="thorough"), 250) as answers:
        wait_until(lambda: any(answer.status_code == 429 for answer in answers))
    assert {each.headers["Retry-After"] for each in answers if each.status_code == 429} == {"1"}
    assert results(server.classify(about(A)))


def test_the_mode_is_part_of_a_fit_and_other_classifiers_lack_the_fields(server):
    record = {"text": about(A, C), "parent": {"the client's": "own"}}
    (several,) = results(server.classify(record, examples=EXAMPLES))
    (single,) = results(server.classify(record, examples=EXAMPLES, multi_label=False))
    assert set(several["labels"]) == {A, C} and "parent" not in several
    assert not ADDED & single.keys() and single["reason"] is None
    assert server.classify(record, multi_label=True).status_code == 422
    assert server.classify(record, examples=[{"text": "x", "label": []}]).status_code == 422

    schema = server.http.get("/openapi.json").json()["components"]["schemas"]["Result"]
    assert schema["properties"].keys() >= ADDED and not ADDED & set(schema["required"])


def test_a_retry_keeps_the_id_that_it_had_before_these_fields(server):
    body = '{"examples":[],"labels":[],"records":[{"id":null,"text":"x"}],"classifier":null,'
    body += '"effort":null,"top_k":1,"reasons":false}'
    answer = server.classify("x", headers={"Idempotency-Key": "k"})
    assert answer.json()["request_id"] == hashlib.sha256(f"k\0{body}".encode()).hexdigest()[:32]


def test_described_classes_make_a_hierarchy_that_a_refit_keeps(server):
    labels = [{"label": A, "parent": CIVIL}, {"label": B, "parent": CIVIL}, C]
    path = "/v1/classifiers/tree"
    made = server.http.put(path, json={"labels": labels}).json()
    correction = {"text": about(B), "label": [PATHS[A], PATHS[B]]}
    refusal = server.http.post(f"{path}/corrections", json=correction)
    assert refusal.status_code == 422 and "single-label" in refusal.json()["detail"]
    server.http.post(f"{path}/corrections", json=correction | {"label": [PATHS[B]]})
    assert server.http.get(f"{path}/corrections").json() == [correction | {"label": PATHS[B]}]
    for details in made, server.http.post(f"{path}/refit", json={}).json():
        assert details["classes"] == [PATHS[A], PATHS[B], C]
        assert (details["parents"], details["multi_label"]) == ([CIVIL], False)


def test_an_upload_makes_a_multi_label_classifier_that_refits_keep(server):
    path, sheet = "/v1/classifiers/sheet", f"text,label\n{about(A, B)},{A};{B}\n{about(C)},{C}\n"
    query = {"filename": "examples.csv", "multi_label": True}
    made = server.http.put(f"{path}/examples", params=query, content=sheet).json()
    assert (made["classes"], made["multi_label"]) == ([A, B, C], True)

    correction = {"text": about(C, D), "label": [C, "wear; tear"]}
    server.http.post(f"{path}/corrections", json=correction).raise_for_status()
    assert server.http.get(f"{path}/corrections").json() == [correction]
    (file,) = (server.results / "_corrections/sheet").iterdir()
    assert json.loads(file.read_text())["format_version"] == 2
    server.http.post(f"{path}/refit", json={}).raise_for_status()
    wanted = {about(A, B): {A, B}, about(C): {C}, about(C, D): {C, "wear; tear"}}
    assert examples_of(server, "sheet") == wanted

    for text, label in zip(wanted, (A, C, C), strict=True):
        server.http.post(f"{path}/corrections", json={"text": text, "label": label})
    assert server.http.post(f"{path}/refit", json={}).json()["multi_label"]


def test_an_uploaded_file_is_restricted_by_its_parent_column(server):
    sheet = f"text,parent\n{about(A, C)},{CIVIL}\n{about(A, C)},\n"
    answer = server.http.post("/v1/classifiers/default/files?filename=known.csv", content=sheet)
    lines = base64.b64decode(answer.json()["file"]).decode("utf-8-sig").splitlines()
    downloaded = [json.loads(row["labels"]) for row in csv.DictReader(lines)]
    assert list(map(set, downloaded)) == [{PATHS[A]}, {PATHS[A], PATHS[C]}]
    stored = [
        r for r in read_results(server.results).to_pylist() if r["source_file"] == "known.csv"
    ]
    assert [row["labels"] for row in stored] == downloaded and stored[0]["parent"] == CIVIL


def test_a_serve_replica_reviews_beside_another_and_refits_in_a_task(server):
    first = Clerk(server, "书记员 1", "夜间")
    ok(first.call("POST", "audit", json={"size": 2}))
    review = {"夜间": str(server.results.with_name("nightly"))}
    with serving_lightly(fitted(several=True, nested=True), server.results, review=review) as other:
        second = Clerk(other, "clerk-2", "夜间")
        card = first.card(queue="audit")
        assert second.card(queue="audit")["id"] != card["id"]
        ok(first.decide(card, A, C))
        assert refused(second.decide(card, A)) == (409, "clash")
    (row,) = (row for row in first.downloaded() if row["decided_by"] == "书记员 1")
    assert json.loads(row["labels"]) == [PATHS[A], PATHS[C]]

    ok(first.call("PUT", "/v1/classifiers/合同", json={"examples": EXAMPLES}))
    first.upload(sheet(doubtful(2)), classifier="合同")
    ok(first.decide(first.downloaded()[0], B, D))
    assert not ok(first.call("POST", "/v1/classifiers/合同/refit", json={}))["held_back"]
    assert Classifier.load(server.results / "_classifiers/合同").has_learned(next(doubtful(1))[1])


def test_records_with_no_classes_yet_are_grouped(server):
    records = [{"text": text} for text, _ in labelled(15, several=False, nested=False)]
    answer = server.http.post("/v1/discover", json={"records": records, "groups": 4})
    assert answer.status_code == 200, answer.text
    assert len(answer.json()["groups"]) == 4
    assert len(answer.json()["group_numbers"]) == len(records)
