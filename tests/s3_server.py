"""A pytest plugin with an S3 server on loopback: SeaweedFS if `weed` is on the PATH, else moto."""

import functools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager

import pytest

BUCKET = "masm-tests"
KEY, SECRET = "test-key", "test-secret"
GUEST_KEY = "guest-key"  # On SeaweedFS, it may do only what a bucket's policy allows.


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


class S3Server:
    def __init__(self, folder, host="127.0.0.1"):
        self.folder, self.host = folder, host
        self.is_seaweedfs = shutil.which("weed") is not None
        self.ports = free_ports(8)
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{host}:{self.ports[0]}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self._processes = []  # The last one speaks S3.

    def launch(self):
        """Returns at once. SeaweedFS holds writes until it is 15 s old."""
        self._processes = self._processes or [self._spawn(each) for each in self._commands()]

    def start(self):
        self.launch()
        try:
            self._wait_until_writable()
        except BaseException:
            self.stop()
            raise

    def stop(self):
        while self._processes:
            _end(self._processes.pop())

    def go_away(self):
        """An outage that keeps the data. moto has it only in memory, so it is frozen instead."""
        if self.is_seaweedfs:
            _end(self._processes[-1])
        else:
            self._processes[-1].send_signal(signal.SIGSTOP)

    def come_back(self):
        if self.is_seaweedfs:
            self._processes[-1] = self._spawn(self._processes[-1].args)
            self._wait_until_writable()
        else:
            self._processes[-1].send_signal(signal.SIGCONT)

    def _spawn(self, command):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("AWS_")}
        with open(self.folder / "server.log", "ab") as log:
            return subprocess.Popen(
                command, env=inherited | self.environment, cwd=self.folder, stdout=log, stderr=log
            )

    def _commands(self):
        """SeaweedFS's gateway has its own process, since a restart of the rest takes 50 s."""
        if not self.is_seaweedfs:
            return [[sys.executable, "-m", "moto.server", f"-H{self.host}", f"-p{self.ports[0]}"]]
        guest = {"name": "guest", "credentials": [{"accessKey": GUEST_KEY, "secretKey": SECRET}]}
        (self.folder / "users.json").write_text(json.dumps({"identities": [guest]}))
        port, grpc_port, *others = self.ports
        parts = ("master", "volume", "filer")
        options = [f"-{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        store = [
            *("weed", "server", "-filer", f"-dir={self.folder}"),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.volumeSizeLimitMB=256", "-volume.max=64", "-master.telemetry=false"),
            *(f"{option}={each}" for option, each in zip(options, others, strict=True)),
        ]
        gateway = [
            *("weed", "s3", f"-filer=127.0.0.1:{others[-2]}.{others[-1]}"),
            *(f"-ip.bind={self.host}", f"-port={port}", f"-port.grpc={grpc_port}"),
            *("-port.iceberg=0", f"-config={self.folder / 'users.json'}"),
        ]
        return [store, gateway]

    @functools.cached_property
    def client(self):
        """With every permission."""
        import boto3
        from botocore.config import Config

        return boto3.Session(KEY, SECRET, region_name="us-east-1").client(
            "s3",
            endpoint_url=self.environment["AWS_ENDPOINT_URL"],
            config=Config(retries={"total_max_attempts": 1}),
        )

    def _wait_until_writable(self):
        from botocore.exceptions import BotoCoreError, ClientError

        client, deadline = self.client, time.monotonic() + 90
        while all(each.poll() is None for each in self._processes) and time.monotonic() < deadline:
            try:
                if not client.list_buckets()["Buckets"]:
                    client.create_bucket(Bucket=BUCKET)
                # After its first write, SeaweedFS holds others until it is 15 s old.
                for key in ("first", "ready"):
                    client.put_object(Bucket=BUCKET, Key=key, Body=b"ready")
                return
            except BotoCoreError, ClientError:
                time.sleep(0.2)
        log = (self.folder / "server.log").read_text()[-2000:]
        raise RuntimeError(f"The S3 server did not start:\n{log}")


def _end(process):
    process.kill()
    process.wait()


@contextmanager
def running(server):
    """The environment points at it, for Ray workers started later too."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in server.environment.items():
            patch.setenv(name, value)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session", autouse=True)
def launched_s3_server(request, tmp_path_factory):
    """If any test wants the server, it comes of age while the tests before that one run."""
    server = S3Server(tmp_path_factory.mktemp("s3"))
    if any("s3_server" in test.fixturenames for test in request.session.items):
        server.launch()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def s3_server(launched_s3_server):
    with running(launched_s3_server) as server:
        yield server


@pytest.fixture
def s3_bucket(s3_server):
    """The address of a fresh, empty prefix."""
    return f"s3://{BUCKET}/{uuid.uuid4().hex}"
