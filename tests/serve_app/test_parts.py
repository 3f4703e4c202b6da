from pathlib import Path

import yaml
from fastapi import HTTPException

from masm_ray import Classifier, Effort
from masm_ray.classifier.answers import Detail
from serve_app.answering import Job, _ask_teachers, _encoder_of, in_groups
from serve_app.local import SERVE_ENVIRONMENT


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
