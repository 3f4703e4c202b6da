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

    def start(self):
        with open(self.folder / "server.log", "ab") as log:
            self.process = subprocess.Popen(
                self._command(),
                env=os.environ | self.environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        try:
            self._wait_until_writable()
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self.process.kill()
        self.process.wait()

    def go_away(self):
        """An outage that keeps the data. moto has it only in memory, so it is frozen instead."""
        if self.is_seaweedfs:
            self.process.terminate()
            self.process.wait()
        else:
            self.process.send_signal(signal.SIGSTOP)

    def come_back(self):
        if self.is_seaweedfs:
            self.start()
        else:
            self.process.send_signal(signal.SIGCONT)

    def _command(self):
        if not self.is_seaweedfs:
            return [sys.executable, "-m", "moto.server", f"-H{self.host}", f"-p{self.ports[0]}"]
        guest = {"name": "guest", "credentials": [{"accessKey": GUEST_KEY, "secretKey": SECRET}]}
        (self.folder / "users.json").write_text(json.dumps({"identities": [guest]}))
        parts = ("s3", "master", "volume", "filer")
        options = [f"-{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        return [
            *("weed", "server", "-s3", f"-dir={self.folder}"),
            *(f"-s3.ip.bind={self.host}", f"-s3.config={self.folder / 'users.json'}"),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.port.iceberg=0"),
            *("-master.volumeSizeLimitMB=256", "-volume.max=64", "-master.telemetry=false"),
            "-volume.preStopSeconds=0",
            *(f"{option}={port}" for option, port in zip(options, self.ports, strict=True)),
        ]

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
        while self.process.poll() is None and time.monotonic() < deadline:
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


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    with running(S3Server(tmp_path_factory.mktemp("s3"))) as server:
        yield server


@pytest.fixture
def s3_bucket(s3_server):
    """The address of a fresh, empty prefix."""
    return f"s3://{BUCKET}/{uuid.uuid4().hex}"
