"""Throughput and latency of `masm serve`, storage on, beside its peers in the same run.

python -m benchmarks.serving TASK CLASSIFIER --results s3://bucket/answers
"""

import argparse
import asyncio
import json
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path

import aiohttp
import numpy as np

from benchmarks.recombined import recombined_texts

PORT = 8765
URL = f"http://127.0.0.1:{PORT}/v1/classify"
WARM_UP_SECONDS = 3


@contextmanager
def running(*arguments: str) -> Iterator[None]:
    # In a shell's background job the servers would inherit a deaf ear for it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([sys.executable, "-m", *arguments], stderr=subprocess.DEVNULL) as server:
        try:
            yield
        finally:
            server.send_signal(signal.SIGINT)


async def drive(bodies: Iterator[bytes], clients: int, seconds: float) -> tuple[float, list[float]]:
    """Requests a second, and their latencies. Each client sends its next when it has an answer."""
    latencies: list[float] = []
    connector = aiohttp.TCPConnector(limit=0)
    headers = {"Content-Type": "application/json"}
    async with aiohttp.ClientSession(connector=connector, headers=headers) as session:

        async def send() -> int:
            async with session.post(URL, data=next(bodies)) as answer:
                await answer.read()
                return answer.status

        async def client(until: float) -> None:
            while (start := time.perf_counter()) < until:
                if (status := await send()) != 200:
                    raise RuntimeError(f"The server answered {status}.")
                latencies.append(time.perf_counter() - start)

        for _ in range(600):
            with suppress(aiohttp.ClientError):
                if await send() == 200:
                    break
            await asyncio.sleep(0.2)
        for length in (WARM_UP_SECONDS, seconds):
            latencies.clear()
            start = time.perf_counter()
            await asyncio.gather(*(client(start + length) for _ in range(clients)))
    return len(latencies) / (time.perf_counter() - start), latencies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("classifier")
    parser.add_argument("--results", default="out/answers")
    parser.add_argument("--seconds", type=float, default=12)
    arguments = parser.parse_args()
    texts = list(islice(recombined_texts(arguments.task), 96_000))
    records = [{"id": number, "text": text} for number, text in enumerate(texts)]
    bodies = {
        size: [
            json.dumps({"records": records[at : at + size]}).encode()
            for at in range(0, len(texts), size)
        ]
        for size in (1, 32)
    }
    peer = ("benchmarks.serving_peers",)
    where = (str(PORT), str(arguments.task / "examples-0.csv"))
    ours = ("masm_ray.cli", "serve", arguments.classifier, "--results", arguments.results)
    # Each server with its loads, as (records a request, clients). Few clients saturate the first.
    servers = {
        "sentence-transformers + FastAPI": ((*peer, "fastapi", *where), [(1, 4), (32, 2)]),
        "do-nothing Ray Serve": ((*peer, "nothing", *where), [(1, 64)]),
        "masm serve": ((*ours, f"--port={PORT}", "--max-replicas=1"), [(1, 1), (1, 64), (32, 16)]),
    }
    print("| Server | Records a request | Clients | Records/s | p50 ms | p99 ms |")
    print("|---|---|---|---|---|---|")
    for name, (command, loads) in servers.items():
        with running(*command):
            for size, clients in loads:
                rate, latencies = asyncio.run(
                    drive(cycle(bodies[size]), clients, arguments.seconds)
                )
                p50, p99 = 1000 * np.percentile(latencies, [50, 99])
                row = f"{size} | {clients} | {rate * size:,.0f} | {p50:,.0f} | {p99:,.0f}"
                print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
