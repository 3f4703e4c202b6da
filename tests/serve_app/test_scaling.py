"""Several replicas, behind a key."""

import time

import httpx
import psutil
import pytest

from masm_ray import Classifier, read_results
from masm_ray.results.journal import Journal
from masm_ray.storage import Location
from tests.serve_app.server import load, serving, wait_for_more, wait_until
from tests.serve_app.test_endpoint import EXAMPLES, WAGES, labels

KEY = "a-key-for-tests"


@pytest.mark.soak
def test_replicas_come_and_go_with_the_load_and_a_killed_one_loses_no_answer(
    classifier_path, s3_bucket
):
    # As an earlier server would have left it.
    earlier = Classifier.fit([tuple(example.values()) for example in EXAMPLES])
    Journal(Location.of(s3_bucket)).open()
    earlier.save(f"{s3_bucket}/_classifiers/earlier")

    options = ("--max-replicas", 2, "--scale-down-after", 3, "--max-queued", 1, "--store-text")
    with serving(classifier_path, s3_bucket, *options, key=KEY) as server:
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert httpx.get(f"{server.url}/v1/classifiers", headers=headers).status_code == 401
        assert httpx.get(f"{server.url}/healthz").status_code == 200
        assert server.metric("masm_replicas") == 1

        def send(number):
            return server.classify(*[f"{WAGES} {number}"] * 8, classifier="earlier")

        with load(send, clients=150) as answers:
            wait_until(lambda: server.metric("masm_replicas") == 2)
            wait_for_more(answers)
            victim = server.replicas()[0]
            victim.kill()
            wait_until(lambda: len(set(server.replicas()) - {victim}) == 2)
            wait_for_more(answers)
        wait_until(lambda: len(server.replicas()) == 1)
        assert labels(send(0)) == ["wages"] * 8

    full = [answer for answer in answers if answer.status_code == 429]
    assert full and all(answer.headers["Retry-After"] == "1" for answer in full)
    rows = {row["id"]: row for row in read_results(s3_bucket).to_pylist()}
    for answer in (answer for answer in answers if answer.status_code == 200):
        for result in answer.json()["results"]:
            assert rows[result["id"]]["label"] == result["label"] == "wages"
            assert rows[result["id"]]["text"].startswith(WAGES)


@pytest.mark.soak
def test_ten_minutes_of_overload_leave_memory_flat_and_the_endpoint_answering(
    classifier_path, s3_bucket
):
    with serving(classifier_path, s3_bucket, "--max-replicas", 1, "--max-queued", 32) as server:

        def send(number):
            return server.classify(*[f"{WAGES} {number} " * 30] * 32, effort="fast")

        megabytes = []
        with load(send, clients=300) as answers:
            for _ in range(10):
                time.sleep(60)
                assert {200, 429} <= {answer.status_code for answer in answers} <= {200, 429, 599}
                answers.clear()
                family = psutil.Process(server.process.pid).children(recursive=True)
                megabytes.append(sum(each.memory_full_info().pss for each in family) >> 20)
        print("MB after each minute:", megabytes)
        assert max(megabytes[5:]) < 1.1 * max(megabytes[:3])
        assert labels(server.classify(WAGES)) == ["unpaid wages"]
