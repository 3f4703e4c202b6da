import subprocess
import sys
from pathlib import Path

import httpx
import yaml
from fastapi import HTTPException

from masm_ray import Classifier, Effort, read_results
from masm_ray.classifier.answers import Detail
from serve_app.answering import Job, _ask_teachers, _encoder_of, in_groups
from serve_app.local import SERVE_ENVIRONMENT
from tests.s3_server import free_ports
from tests.serve_app.server import wait_until


def test_one_failing_job_spares_the_rest_of_its_batch_and_its_text_stays_out_of_the_log(caplog):
    def work(jobs):
        return [int(job.texts[0]) for job in jobs]

    jobs = [Job(None, Effort.FAST, Detail(), [text]) for text in ("1", "confidential", "3")]
    first, failure, third = in_groups(jobs, lambda job: "one group", work)
    assert (first, third) == (1, 3) and isinstance(failure, HTTPException)
    assert "confidential" not in caplog.text + failure.detail


def test_different_sets_of_examples_share_one_pass_of_the_encoder(classifier_path, monkeypatch):
    served = Classifier.load(classifier_path)
    other = Classifier.fit({"rent": [], "salary": []}, model=served.teacher.model)
    jobs = [Job(each, Effort.THOROUGH, Detail(), ["no pay since May"]) for each in (served, other)]
    encoder, passes = _encoder_of(jobs[0]), []
    monkeypatch.setattr(
        encoder, "embed", lambda t, embed=encoder.embed: passes.append(t) or embed(t)
    )
    answers = in_groups(jobs, _encoder_of, _ask_teachers)
    assert [rows[0]["label"] for rows in answers] == ["unpaid wages", "salary"]
    assert len(passes) == 1


def test_the_cluster_gives_serve_the_same_environment():
    (command,) = (
        c
        for c in yaml.safe_load(Path("cluster.yaml").read_text())["setup_commands"]
        if "export" in c
    )
    assert all(f"{name}={value}" in command for name, value in SERVE_ENVIRONMENT.items())


def test_serve_deploy_runs_the_config_file(head, classifier_path, s3_bucket, tmp_path):
    (tmp_path / "key").write_text("a-key-for-tests\n")
    (port,) = free_ports(1)
    config = yaml.safe_load(Path("serve.yaml").read_text())
    config["http_options"] |= {"host": "127.0.0.1", "port": port}
    paths = {"classifier": classifier_path, "results": s3_bucket, "api_key_file": tmp_path / "key"}
    config["applications"][0]["args"] |= {name: str(path) for name, path in paths.items()}
    (tmp_path / "serve.yaml").write_text(yaml.safe_dump(config))
    serve = Path(sys.executable).with_name("serve")
    subprocess.run(
        [serve, "deploy", tmp_path / "serve.yaml", "--address", head.jobs_url], check=True
    )

    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60)

    def is_ready():
        try:
            return client.get("/healthz").status_code == 200
        except httpx.TransportError:
            return False

    wait_until(is_ready)
    body = {"records": [{"id": "a", "text": "My employer has not paid my salary."}]}
    assert client.post("/v1/classify", json=body).status_code == 401
    client.post("/v1/classify", json=body, headers={"Authorization": "Bearer a-key-for-tests"})
    assert read_results(s3_bucket)["label"].to_pylist() == ["unpaid wages"]
