"""A pytest plugin with an S3 server on loopback: SeaweedFS if `weed` is on the PATH, else moto."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack

import pytest

BUCKET = "masm-tests"
KEY, SECRET = "test-key", "test-secret"


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


class S3Server:
    def __init__(self, folder):
        self.folder = folder
        self.is_seaweedfs = shutil.which("weed") is not None
        self.ports = free_ports(8)
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.ports[0]}",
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
            return [sys.executable, "-m", "moto.server", "-H127.0.0.1", f"-p{self.ports[0]}"]
        parts = ("s3", "master", "volume", "filer")
        options = [f"-{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        return [
            *("weed", "server", "-s3", f"-dir={self.folder}"),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.port.iceberg=0"),
            *("-master.volumeSizeLimitMB=256", "-volume.max=64", "-master.telemetry=false"),
            "-volume.preStopSeconds=0",
            *(f"{option}={port}" for option, port in zip(options, self.ports, strict=True)),
        ]

    def _wait_until_writable(self):
        import boto3
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError, ClientError

        client = boto3.Session(KEY, SECRET, region_name="us-east-1").client(
            "s3",
            endpoint_url=self.environment["AWS_ENDPOINT_URL"],
            config=Config(retries={"total_max_attempts": 1}),
        )
        deadline = time.monotonic() + 90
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


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """The running server. The environment points at it, for Ray workers started later too."""
    server = S3Server(tmp_path_factory.mktemp("s3"))
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in server.environment.items():
            patch.setenv(name, value)
        server.start()
        yield server
        server.stop()


@pytest.fixture
def s3_bucket(s3_server):
    """The address of a fresh, empty prefix."""
    return f"s3://{BUCKET}/{uuid.uuid4().hex}"
