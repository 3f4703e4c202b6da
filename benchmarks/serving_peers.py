"""The peers of `benchmarks.serving`, each a server of its own.

python -m benchmarks.serving_peers fastapi|nothing PORT EXAMPLES
"""

import csv
import sys
import threading
from contextlib import suppress
from typing import Any


def encoder_behind_fastapi(port: int, examples: str) -> None:
    """sentence-transformers with a logistic head, which is what SetFit serves."""
    import uvicorn
    from fastapi import FastAPI
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegression

    from masm_ray.encoders.hub import ENGLISH_ENCODER, fetch_encoder

    encoder = SentenceTransformer(str(fetch_encoder(ENGLISH_ENCODER)), device="cpu").float()
    with open(examples, encoding="utf-8", newline="") as file:
        texts, labels = zip(*((r["text"], r["label"]) for r in csv.DictReader(file)), strict=True)
    head = LogisticRegression(alpha=0.01, max_iter=1000).fit(encoder.encode(list(texts)), labels)
    api, one_at_a_time = FastAPI(), threading.Lock()  # threads would only fight for the cores

    @api.post("/v1/classify")
    def classify(body: dict[str, Any]) -> dict[str, Any]:
        with one_at_a_time:
            vectors = encoder.encode([record["text"] for record in body["records"]])
        return {"results": [{"label": label} for label in head.predict(vectors).tolist()]}

    uvicorn.run(api, port=port, log_level="critical")


def do_nothing_deployment(port: int) -> None:
    """It reads the body and answers, on a Ray Serve with the product's own settings."""
    from ray import serve

    from serve_app.deployment import MAX_ONGOING_REQUESTS
    from serve_app.local import local_serve

    async def nothing(request: Any) -> str:
        await request.body()
        return "{}"

    quiet = {"enable_access_log": False}
    deployment = serve.deployment(max_ongoing_requests=MAX_ONGOING_REQUESTS, logging_config=quiet)
    with local_serve("127.0.0.1", port, cpus=1), suppress(KeyboardInterrupt):
        serve.run(deployment(nothing).bind())
        threading.Event().wait()


if __name__ == "__main__":
    if sys.argv[1] == "fastapi":
        encoder_behind_fastapi(int(sys.argv[2]), sys.argv[3])
    else:
        do_nothing_deployment(int(sys.argv[2]))
