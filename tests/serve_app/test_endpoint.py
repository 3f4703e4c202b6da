"""One replica on a real Serve instance, storing to the S3 server, without a key."""

import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from masm_ray import Classifier, read_results
from masm_ray.bulk import BulkJob
from masm_ray.results.schema import RESULT_SCHEMA
from masm_ray.storage import Location
from serve_app.limits import MAX_BODY_BYTES, MAX_RECORDS
from tests.cli.test_commands import masm
from tests.conftest import column
from tests.s3_server import BUCKET, free_ports
from tests.serve_app.server import load, serving, wait_for_more, wait_until

WAGES, NOISE = "My employer has not paid my salary.", "The neighbours play loud music all night."
EXAMPLES = [
    {"text": "No pay for two months of work.", "label": "wages"},
    {"text": "A dog barks next door until dawn.", "label": "noise"},
]


@pytest.fixture(scope="module")
def logs():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


@pytest.fixture(scope="module")
def server(s3_server, classifier_path, logs):
    options = (classifier_path, f"s3://{BUCKET}/endpoint", "--max-replicas", 1)
    with serving(*options, environment={"RAY_TMPDIR": str(logs)}) as running:
        yield running


def labels(answer):
    assert answer.status_code == 200, answer.text
    return [result["label"] for result in answer.json()["results"]]


def stored(server, *answers):
    wanted = {answer.json()["request_id"] for answer in answers}
    return [row for row in read_results(server.results).to_pylist() if row["request_id"] in wanted]


def test_answers_are_those_of_bulk_however_they_are_batched(server, classifier, tmp_path):
    BulkJob("examples/en/records.csv", tmp_path / "bulk").run(classifier)
    bulk = read_results(tmp_path / "bulk")
    records = [
        {"id": id, "text": text}
        for id, text in zip(bulk["id"].to_pylist(), column("en/records.csv", "text"), strict=True)
    ]
    with ThreadPoolExecutor(32) as threads:
        singly = list(threads.map(server.classify, records))
    together = server.classify(*records)

    assert set(bulk["answered_by"].to_pylist()) == {"student", "teacher"}
    for rows in (
        [answer.json()["results"][0] for answer in singly],
        together.json()["results"],
        stored(server, together),
    ):
        for name in ("id", "label", "status", "answered_by", "classifier_version"):
            assert [row[name] for row in rows] == bulk[name].to_pylist()
        confidences = [row["confidence"] for row in rows]
        assert confidences == pytest.approx(bulk["confidence"].to_pylist(), abs=0.02)
    assert set(RESULT_SCHEMA.names) == set(bulk.column_names) & set(
        read_results(server.results).column_names
    )
    assert server.metric("masm_records_total") == 2 * len(records)
    assert server.metric("masm_batch_records_count") < len(records)
    assert server.metric("masm_commit_records_count") < len(records)
    assert 0 < server.metric("masm_teacher_share") < 1


def test_a_bad_record_is_rejected_alone_and_ids_come_back_as_they_went(server):
    answer = server.classify({"id": "007", "text": " "}, {"id": 2**63, "text": WAGES}, {}, "?!")
    assert labels(answer) == [None, "unpaid wages", None, None]
    results = answer.json()["results"]
    assert [result["id"] for result in results[:2]] == ["007", 2**63]
    assert [results[at]["reason"] for at in (0, 1, 3)] == [
        "the text is empty",
        None,
        "the text has no words",
    ]
    assert [row["id"] for row in stored(server, answer)] == [str(r["id"]) for r in results]


def test_a_retry_is_counted_once_and_a_reused_key_hides_nothing(server):
    key = {"Idempotency-Key": "intake-17"}
    answers = [server.classify(text, text, headers=key) for text in (WAGES, WAGES, NOISE)]
    rows = stored(server, *answers)
    assert [row["source_row"] for row in rows] == [1, 2, 1, 2]
    assert {row["idempotency_key"] for row in rows} == {"intake-17"}


def test_a_request_is_answered_from_its_own_examples_which_are_fitted_once(server):
    fits = server.metric("masm_fits_total")
    with ThreadPoolExecutor(4) as threads:
        calls = [threads.submit(server.classify, WAGES, NOISE, examples=EXAMPLES) for _ in range(8)]
    assert {tuple(labels(call.result())) for call in calls} == {("wages", "noise")}
    assert server.metric("masm_fits_total") == fits + 1
    by_name = ["salary", {"label": "B7", "description": "loud neighbours"}]
    assert labels(server.classify(WAGES, NOISE, labels=by_name)) == ["salary", "B7"]
    assert labels(server.classify("老板三个月没发薪水", labels=["噪音扰民", "拖欠工资"])) == [
        "拖欠工资"
    ]
    assert "two classes" in server.classify(WAGES, examples=EXAMPLES[:1]).json()["detail"]


def test_fitting_and_grouping_go_on_outside_the_replica(server):
    texts = column("en/records.csv", "text")
    for task, path, body in (
        ("fitting", "/v1/classify", {"records": [{"text": WAGES}], "labels": ["pay", "din"]}),
        ("grouping", "/v1/discover", {"records": [{"text": text} for text in texts]}),
    ):
        seen = set()
        with ThreadPoolExecutor(1) as thread:
            answer = thread.submit(lambda p=path, b=body: server.http.post(p, json=b))
            while not answer.done():
                seen.update(server.processes(f"ray::{task}"))
        assert answer.result().status_code == 200 and seen
    assert answer.result().json()["sampled"] == len(set(texts))


def test_a_classifier_replaced_under_load_drops_nothing_and_names_its_version(server):
    def put(suffix):
        examples = [each | {"label": each["label"] + suffix} for each in EXAMPLES]
        answer = server.http.put("/v1/classifiers/intake", json={"examples": examples})
        return answer.json()["version"], f"wages{suffix}"

    label_of = dict([put("-1")])
    with load(lambda _: server.classify(WAGES, classifier="intake"), clients=8) as answers:
        for suffix in ("-2", "-3"):
            wait_for_more(answers)
            version, label_of[version] = put(suffix)
            assert labels(server.classify(WAGES, classifier="intake")) == [f"wages{suffix}"]
        wait_for_more(answers)
    assert {(*labels(a), a.json()["classifier_version"])[::-1] for a in answers} == {
        *label_of.items()
    }
    assert Classifier.load(f"{server.results}/_classifiers/intake").version == version
    listed = server.http.get("/v1/classifiers").json()["classifiers"]
    assert {"name": "intake", "version": version} in listed

    assert server.http.delete("/v1/classifiers/intake").status_code == 204
    assert server.classify(WAGES, classifier="intake").status_code == 404
    assert server.http.delete("/v1/classifiers/default").status_code == 409


@pytest.mark.parametrize("name", ["..", "../date=1", "a/b", "A", "a\n", "_journal.json"])
def test_a_name_cannot_leave_its_prefix(server, name):
    assert server.classify(WAGES, classifier=name).status_code == 422
    escaped = "".join(f"%{byte:02x}" for byte in name.encode())
    answer = server.http.put(f"/v1/classifiers/{escaped}", json={"examples": EXAMPLES})
    assert answer.status_code in (404, 422)


def test_without_a_key_another_origin_is_refused(server):
    for headers in ({"Origin": "https://example.org"}, {"Origin": "null"}, {"Host": "example.org"}):
        assert server.classify(WAGES, headers=headers).status_code == 403
    assert server.classify(WAGES, headers={"Origin": server.url}).status_code == 200


def test_input_past_a_limit_is_refused(server):
    assert server.classify(*["a"] * (MAX_RECORDS + 1)).status_code == 422
    assert server.classify("a" * 1_000_001).status_code == 422
    for body in (b"{", b"[" * 100_000, b'{"records": [{"text": "\\ud800"}]}', b"\xff"):
        headers = {"Content-Type": "application/json"}
        answer = server.http.post("/v1/classify", content=body, headers=headers)
        assert answer.status_code in (400, 422) and len(answer.text) < 300
    chunks = (b" " * 2**20 for _ in range(MAX_BODY_BYTES // 2**20 + 1))
    assert server.http.post("/v1/classify", content=chunks).status_code == 413
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), 30) as connection:
        head = f"POST /v1/classify HTTP/1.1\r\nHost: localhost\r\nContent-Length: {10**12}\r\n\r\n"
        connection.sendall(head.encode())
        assert b" 413 " in connection.recv(100)


def test_cancelled_requests_wedge_nothing(server):
    def impatient(_):
        body = {"records": [{"text": WAGES * 30}] * 20, "effort": "thorough"}
        return server.http.post("/v1/classify", json=body, timeout=0.05)

    with load(impatient, clients=8) as answers:
        wait_until(lambda: len(answers) > 40)
        assert labels(server.classify(WAGES, effort="thorough")) == ["unpaid wages"]
    assert 599 in {answer.status_code for answer in answers}
    assert labels(server.classify(WAGES, effort="thorough")) == ["unpaid wages"]


def test_record_text_reaches_neither_the_logs_nor_the_store(server, logs):
    secret = "Zq8confidential"
    answers = [
        server.classify(f"{secret} {WAGES}", effort="thorough"),
        server.classify(secret, examples=[{"text": secret, "label": "one"}]),
        server.classify({"text": [secret]}),
    ]
    assert [answer.status_code for answer in answers] == [200, 422, 422]
    assert not any(secret in answer.text for answer in answers)
    assert read_results(server.results)["text"].null_count == len(read_results(server.results))
    files = [path for path in logs.rglob("logs/**/*") if path.is_file()]
    assert files and not any(secret.encode() in path.read_bytes() for path in files)


def test_while_the_store_is_down_the_answer_is_503_and_none_acknowledged_is_lost(server, s3_server):
    with load(lambda _: server.classify(WAGES), clients=4) as answers:
        wait_for_more(answers)
        s3_server.go_away()
        try:
            refused = server.classify(WAGES)
        finally:
            s3_server.come_back()
        wait_for_more(answers)
    assert refused.status_code == 503 and refused.headers["Retry-After"]
    assert {answer.status_code for answer in answers} == {200, 503}
    acknowledged = [answer for answer in answers if answer.status_code == 200]
    assert len(stored(server, *acknowledged)) == len(acknowledged)
    assert server.metric("masm_storage_failures_total") > 0


def test_compaction_changes_no_answer(server, capsys):
    before = read_results(server.results)
    assert masm("compact", server.results) == 0
    assert read_results(server.results) == before
    files = Location.of(server.results).list_files()
    assert sum(file.location.name.endswith(".parquet") for file in files) <= 2  # about midnight


@pytest.mark.parametrize(
    "search",
    [
        "--phases=fuzzing --max-examples=4",
        pytest.param("--phases=coverage,fuzzing --max-examples=40", marks=pytest.mark.soak),
    ],
)
def test_schemathesis_finds_no_server_error(server, tmp_path, search):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    checks = "--checks=not_a_server_error,response_schema_conformance"
    options = [*search.split(), "--seed=1", "--request-timeout=90"]
    done = subprocess.run(
        [*command, checks, *options, "--suppress-health-check=all"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


def test_what_cannot_serve_is_refused_before_ray_starts(server, classifier_path, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    port = httpx.URL(server.url).port
    for options, cause in (
        ("--host 0.0.0.0", "needs an API key"),
        (f"--port {port}", "address already in use"),
        ("--min-replicas 3 --max-replicas 2", "above the maximum"),
        ("--gpus-per-replica 1 --min-replicas 99", "need 99 GPUs"),
        ("", "holds other files"),
    ):
        if "--port" not in options:
            options += f" --port {free_ports(1)[0]}"
        assert cause in masm("serve", classifier_path, "--results", tmp_path, *options.split())
    options = ("--classifier", classifier_path, "--out", server.results)
    assert "not a run's results" in masm("classify", "examples/en/records.csv", *options)
