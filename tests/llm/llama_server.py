"""llama.cpp's server on loopback, running SmolLM2-135M-Instruct."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.s3_server import free_ports

MODEL = "smollm2"
MODEL_FILE = Path(__file__).parents[2] / ".venv" / "test-llm.gguf"
SLOTS, TOKENS_PER_SLOT = 4, 3072


@contextmanager
def llama_server(api_key: str | None = None) -> Iterator[str]:
    """The running server's base URL, which ends in /v1. Without `api_key`, any key will do."""
    if not shutil.which("llama-server"):
        pytest.skip("llama.cpp's `llama-server` is not on the PATH")
    if not MODEL_FILE.exists():
        pytest.skip("The test model is missing: run `make .venv/test-llm.gguf`")
    (port,) = free_ports(1)
    address = f"http://127.0.0.1:{port}"
    command = [
        *("llama-server", "--model", str(MODEL_FILE), "--alias", MODEL),
        *("--host", "127.0.0.1", "--port", str(port), "--offline", "--no-webui"),
        *("--parallel", str(SLOTS), "--ctx-size", str(SLOTS * TOKENS_PER_SLOT)),
        # Another test file runs at the same time, so take one core and keep no old prompts.
        *("--threads", "1", "--cache-ram", "0"),
        *("--dry-multiplier", "2"),  # or so small a model may repeat itself for minutes
        *(("--api-key", api_key) if api_key else ()),
    ]
    # The server also takes its options, a key among them, from the environment.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("LLAMA_")}
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            if not becomes_healthy(process, address):
                tail = Path(log.name).read_text(errors="replace")[-2000:]
                raise RuntimeError(f"llama-server did not start:\n{tail}")
            yield f"{address}/v1"
        finally:
            process.kill()
            process.wait()


def becomes_healthy(process: subprocess.Popen[bytes], address: str) -> bool:
    deadline = time.monotonic() + 90
    with httpx.Client(trust_env=False) as client:
        while process.poll() is None and time.monotonic() < deadline:
            try:
                if client.get(f"{address}/health").is_success:
                    return True
            except httpx.TransportError:
                pass
            time.sleep(0.1)
    return False
