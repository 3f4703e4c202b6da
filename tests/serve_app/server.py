"""`masm serve` as a real process, and clients that keep it busy."""

import os
import ssl
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from itertools import count

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.s3_server import free_ports

_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading certificates would slow each client


class Server:
    def __init__(self, process, url, results, headers, said, trust=_NO_TLS):
        self.process, self.url, self.results, self.said = process, url, results, said
        self._options = {"base_url": url, "headers": headers, "timeout": 120, "verify": trust}
        self._own = threading.local()

    @property
    def http(self):
        """One for each thread. Many threads on one pool spend their time waiting for its lock."""
        if not hasattr(self._own, "client"):
            self._own.client = httpx.Client(**self._options)
        return self._own.client

    def classify(self, *texts, headers=None, **fields):
        records = [text if isinstance(text, dict) else {"text": text} for text in texts]
        return self.http.post("/v1/classify", json={"records": records, **fields}, headers=headers)

    def metric(self, name):
        """Summed over its labels, or NaN while the queue is full."""
        answer = self.http.get("/metrics")
        if answer.status_code != 200:
            return float("nan")
        families = text_string_to_metric_families(answer.text)
        return sum(s.value for family in families for s in family.samples if s.name == name)

    def replicas(self):
        return self.processes("ServeReplica:masm:Endpoint")

    def processes(self, title):
        """Ray names its processes after what they do."""
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if title in " ".join(child.cmdline()):
                    found.append(child)
        return found


@contextmanager
def serving(classifier, results, *options, key=None, environment=None, trust=None):
    """`trust` is the clients' SSL context, for a server that is given a certificate."""
    (port,) = free_ports(1)
    command = [sys.executable, "-m", "masm_ray.cli", "serve", classifier, "--results", results]
    with subprocess.Popen(
        [*map(str, (*command, "--port", port, *options))],
        env=os.environ | {"MASM_API_KEY": key or ""} | (environment or {}),
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            said = ""
            while "Serving" not in said and (line := process.stderr.readline()):
                said += line
            assert said.startswith("Answers are stored"), said
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            url = f"{'https' if trust else 'http'}://127.0.0.1:{port}"
            assert url in said
            yield Server(process, url, results, headers, said, trust or _NO_TLS)
        finally:
            process.terminate()
            rest = process.stderr.read()
    assert (process.returncode, rest) == (0, "")


@contextmanager
def load(send, clients):
    """Call `send(number)` from many threads inside the block. Yields the answers so far."""
    answers, numbers, over = [], count(), threading.Event()

    def client():
        while not over.is_set():
            try:
                answers.append(send(next(numbers)))
            except httpx.TransportError:
                answers.append(httpx.Response(599))
            if answers[-1].status_code != 200:
                time.sleep(0.2)

    threads = [threading.Thread(target=client) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield answers
    finally:
        over.set()
        for thread in threads:
            thread.join()


def wait_until(condition, seconds=150):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.3)


def write_certificate(folder, name="server", algorithm="ec"):
    """A self-signed certificate for 127.0.0.1, and its key."""
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    curve = ("-pkeyopt", "ec_paramgen_curve:P-256") if algorithm == "ec" else ()
    command = ["openssl", "req", "-x509", "-noenc", "-newkey", algorithm, *curve, "-subj", "/CN=t"]
    names = ("-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key)
    subprocess.run([*command, *names], check=True, capture_output=True)
    return certificate, key


def wait_for_more(answers, more=30):
    def succeeded():
        return sum(answer.status_code == 200 for answer in answers)

    enough = succeeded() + more
    wait_until(lambda: succeeded() >= enough)
