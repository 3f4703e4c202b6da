"""Fits, and then the endpoint, on one cluster with the real autoscaler. The tests run in order.

Its workers declare a GPU, for which the CPU stands in.
"""

import os
import re
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import httpx
import psutil
import pytest
import ray
import torch
import yaml
from threadpoolctl import threadpool_info

from masm_ray import LLM, Classifier, Columns, FitConfig, MasmError, read_results
from masm_ray.bulk import FitRequest
from masm_ray.cluster import connect
from masm_ray.cluster.capacity import live_resources
from masm_ray.cluster.device import use_assigned_gpu
from masm_ray.cluster.fitting import fitter
from masm_ray.cluster.placement import Gpu
from masm_ray.cluster.ray_internals import usable_cores
from masm_ray.cluster.single_task import run_as_task
from masm_ray.encoders.device import best_device
from masm_ray.encoders.hub import ENGLISH_ENCODER, fetch_encoder
from masm_ray.notices import notices_sent_to
from serve_app.local import SERVE_ENVIRONMENT
from tests.autoscaler import autoscaling_cluster
from tests.cli.test_commands import masm
from tests.llm.conftest import own_environment  # noqa: F401
from tests.llm.stand_in import Raw, stand_in
from tests.llm.test_fit import CLASSES, CORPUS, EXAMPLES
from tests.ray_head import SCRIPTS, wait_until
from tests.s3_server import free_ports
from tests.serve_app.server import Server, load, wait_for_more, write_certificate
from tests.toy import toy_model, write_rows

# No other process finds the same files here, just as on a host with no shared folder.
OWN = Path("/proc/self/cwd")


@pytest.fixture(scope="module")
def gpu_fault(tmp_path_factory):
    """While this file exists, every GPU is broken."""
    return tmp_path_factory.mktemp("gpu") / "fault"


@pytest.fixture(scope="module")
def cluster(s3_server, gpu_fault):
    environment = SERVE_ENVIRONMENT | {
        "PYTHONPATH": str(Path(__file__).parents[1] / "cpu_as_gpu"),
        "GPU_FAULT_FILE": str(gpu_fault),
        "OMP_NUM_THREADS": "1",
        "HF_HOME": str(gpu_fault.with_name("no-downloads")),
        "HF_HUB_OFFLINE": "1",
    }
    with autoscaling_cluster(environment=environment) as running:
        yield running


@pytest.fixture(scope="module")
def joined(cluster):
    with connect():
        yield


@pytest.fixture
def request_of_own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows(OWN / "examples.jsonl", ({"text": text, "label": label} for text, label in EXAMPLES))
    write_rows(OWN / "labels.jsonl", ({"label": label} for label in CLASSES))
    write_rows(OWN / "corpus.jsonl", ({"text": text} for text in CORPUS))
    toy_model().save(OWN / "model")
    return FitRequest(OWN / "examples.jsonl", OWN / "labels.jsonl", model=OWN / "model", seed=3)


@pytest.fixture
def one_free_cpu(joined):
    with cpus_taken(1):
        yield


@contextmanager
def cpus_taken(count):
    wait_for_free_cpus(2)  # or the autoscaler would add a node for the group
    group = ray.util.placement_group([{"CPU": count}])
    try:
        group.wait(120)
        wait_for_free_cpus(2 - count)
        yield
    finally:
        ray.util.remove_placement_group(group)


def in_task(work, said=None):
    return run_as_task(lambda _: work, "testing", Gpu.NONE, ([] if said is None else said).append)


@contextmanager
def threads_as_in(said):
    """Sums round differently when more threads share them."""
    before = torch.get_num_threads()
    torch.set_num_threads(int(re.search(r"with (\d+) thread", str(said))[1]))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def wait_for_free_cpus(count):
    wait_until(lambda: sum(node.get("CPU", 0) for node in live_resources()[0]) == count, "CPUs")


def test_a_task_fits_from_the_callers_files_what_the_caller_would(
    cluster, one_free_cpu, request_of_own_files, monkeypatch
):
    monkeypatch.setenv("MASM_LLM_API_KEY", "only-the-driver-has-it")

    def fitted(**where):
        said = []
        with notices_sent_to(lambda notice: said.append(f"Notice: {notice}")):
            fitter = request.fitter(OWN / "corpus.jsonl", Columns(), said.append, **where)
            classifier = fitter.fitted(request.example_set(Columns()))
        return classifier.version, {line for line in said if "prompt tokens" not in line}

    with stand_in() as server:
        llm = LLM(server.url, "m", labels=20, replies=OWN / "replies")
        request = replace(request_of_own_files, llm=llm)
        version, said = fitted(on_cluster=True)
        assert server.headers[-1]["Authorization"] == "Bearer only-the-driver-has-it"
        server.requests.clear()
        with threads_as_in(said):
            local_version, local_said = fitted()
        assert not server.requests

        (placement,) = said - local_said
        assert placement.startswith("Fitting as a Ray task") and placement.endswith("1 thread")
        assert version == local_version and local_said < said
        assert any(line.startswith("Notice: ") for line in said)

        server.answer = lambda _: Raw(404)
        request = replace(request, llm=replace(llm, model="other"))
        with pytest.raises(MasmError, match=r"^The language model at .* 404"):
            fitted(on_cluster=True)
    assert not cluster.launched()


def test_the_caller_reads_more_records_if_the_student_needs_them(
    one_free_cpu, request_of_own_files
):
    config = FitConfig(sample_records=150, min_sample_records=100, more_records_from_loss=0)
    arguments, said = (request_of_own_files.examples, OWN / "corpus.jsonl"), []
    options = {"model": request_of_own_files.model, "config": config, "report": said.append}
    version = fitter(None, Gpu.NONE)(*arguments, **options).version
    assert any("more records" in line for line in said)
    with threads_as_in(said):
        assert version == Classifier.fit(*arguments, **options).version


def test_a_task_has_threads_and_its_errors_and_notices_arrive_plain_and_private(joined):
    def threads():
        from masm_ray.notices import give_notice

        give_notice("Noted.")
        return {torch.get_num_threads(), *(pool["num_threads"] for pool in threadpool_info())}

    def refuse():
        raise MasmError("Too few classes.")

    wait_for_free_cpus(2)
    notices = []
    with notices_sent_to(notices.append):
        assert in_task(threads) == {min(2, usable_cores())} and notices == ["Noted."]
    with pytest.raises(MasmError, match=r"^Too few classes\.$"):
        in_task(refuse)
    text = "confidential"
    with pytest.raises(RuntimeError, match="ValueError at") as failure:
        in_task(lambda: int(text))
    assert text not in str(failure.value)


def test_on_a_full_cluster_a_task_neither_waits_nor_starts_a_node(cluster, joined):
    with cpus_taken(2):
        assert in_task(lambda: "done") == "done" and not cluster.launched()


@pytest.mark.soak
def test_a_task_whose_process_dies_is_started_again(joined, tmp_path):
    def die_once(mark=tmp_path / "died"):
        if not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return "done"

    said = []
    assert in_task(die_once, said) == "done"
    assert any("lost its process" in line for line in said)


def test_a_process_that_was_given_no_gpu_sees_none(joined, monkeypatch):
    @ray.remote(num_cpus=0)
    class Fresh:
        def look(self):
            use_assigned_gpu()
            return os.environ["CUDA_VISIBLE_DEVICES"], "torch" in sys.modules

    assert ray.get(Fresh.remote().look.remote()) == ("", False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    use_assigned_gpu()
    assert best_device().type == "cpu"


def test_masm_fit_starts_a_gpu_node_and_sends_it_the_encoder(
    cluster, joined, gpu_fault, tmp_path, monkeypatch, capsys
):
    examples = Path("examples/en/examples.csv").absolute()
    monkeypatch.chdir(tmp_path)
    (OWN / "encoder").symlink_to(fetch_encoder(ENGLISH_ENCODER))
    assert masm("fit", examples, "--encoder", OWN / "encoder", "--out", "fitted") == 0
    said = capsys.readouterr().err
    assert "the autoscaler has to add a node" in said and "and a GPU" in said
    assert [node.gpus for node in cluster.launched()] == [1]
    with threads_as_in(said):
        local = Classifier.fit(examples, encoder=str(OWN / "encoder"))
    assert Classifier.load("fitted").version == local.version

    wait_until(lambda: any(node.get("GPU") == 1 for node in live_resources()[0]), "a free GPU")
    gpu_fault.touch()
    refusal = masm("fit", examples, "--encoder", OWN / "encoder", "--out", "fitted")
    gpu_fault.unlink()
    assert refusal.startswith(f"Error: Cannot use the GPU of the node {socket.gethostname()}")


def test_replicas_spread_over_new_nodes_lose_no_answer_if_killed_and_stop_if_a_gpu_breaks(
    cluster, joined, gpu_fault, s3_bucket, tmp_path
):
    Classifier.fit(EXAMPLES, model=toy_model()).save(tmp_path / "classifier")
    (tmp_path / "key").write_text("a-key-for-tests\n")
    (port,), (certificate, key) = free_ports(1), write_certificate(tmp_path)
    config = yaml.safe_load(Path("serve.yaml").read_text().replace("# ssl_", "ssl_"))
    ours = {"host": "127.0.0.1", "ssl_certfile": str(certificate), "ssl_keyfile": str(key)}
    assert ours.keys() < config["http_options"].keys()
    config["http_options"] |= ours | {"port": port}
    config["applications"][0]["args"] |= {
        "classifier": str(tmp_path / "classifier"),
        "results": s3_bucket,
        "api_key_file": str(tmp_path / "key"),
        "max_replicas": 2,
        "gpus_per_replica": 1,
        "scale_down_after": 123,
    }
    (tmp_path / "serve.yaml").write_text(yaml.safe_dump(config))
    deploy = ("deploy", tmp_path / "serve.yaml", "--address", cluster.head.jobs_url)
    subprocess.run([SCRIPTS / "serve", *deploy], check=True)

    url, trust = f"https://127.0.0.1:{port}", ssl.create_default_context(cafile=certificate)
    text, label = EXAMPLES[0]

    server = Server(None, url, s3_bucket, {"Authorization": "Bearer a-key-for-tests"}, "", trust)

    def is_ready():
        with suppress(httpx.TransportError):
            return server.classify(text, headers={"Authorization": "wrong"}).status_code == 401

    def endpoint():
        applications = cluster.head.api("/api/serve/applications/")["applications"]
        return applications["masm"]["deployments"]["Endpoint"]

    def running():
        return [replica for replica in endpoint()["replicas"] if replica["state"] == "RUNNING"]

    def is_busy(replica):
        actor = ray.get_actor(replica["actor_name"], namespace="serve")
        return ray.get(actor.get_num_ongoing_requests.remote())

    wait_until(is_ready, "the first replica")
    assert len(running()) == 1
    assert endpoint()["deployment_config"]["autoscaling_config"]["downscale_delay_s"] == 123
    with load(lambda _: server.classify(text), clients=80) as answers:
        replicas = wait_until(lambda: len(found := running()) == 2 and found, "a second replica")
        for replica in replicas:
            wait_until(lambda replica=replica: is_busy(replica), "its share of the requests")
        wait_for_more(answers)
        assert {answer.status_code for answer in list(answers)} == {200}
        os.kill(replicas[0]["pid"], signal.SIGKILL)
        wait_for_more(answers, 200)
    assert {replica["node_id"] for replica in replicas} == {node.id for node in cluster.launched()}
    assert len(cluster.launched()) == 2
    rows = read_results(s3_bucket).to_pydict()
    acknowledged = {answer.json()["request_id"] for answer in answers if answer.status_code == 200}
    assert acknowledged <= set(rows["request_id"]) and set(rows["label"]) == {label}
    assert len(rows["label"]) <= len(answers)

    gpu_fault.touch()
    wait_until(lambda: not any(psutil.pid_exists(each["pid"]) for each in replicas), "their end")
    assert endpoint()["status"] != "HEALTHY"
