"""The application as Ray Serve runs it. `build` is the `import_path` of serve.yaml."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from ray import serve
from ray.serve.config import BackpressureConfig

from masm_ray.cluster.device import use_assigned_gpu
from masm_ray.errors import MasmError
from serve_app.guards import Keys
from serve_app.metrics import Totals
from serve_app.settings import Settings

if TYPE_CHECKING:
    from fastapi import FastAPI

    from masm_ray.classifier import Classifier

MAX_ONGOING_REQUESTS = 128
_TARGET_ONGOING_REQUESTS = 24
_STORE_PATIENCE_SECONDS = 2.0


class Endpoint:
    async def __init__(self, settings: Settings, totals: Any) -> None:  # type: ignore[misc]
        from serve_app.metrics import Meter
        from serve_app.service import Service

        self._keys, default = await asyncio.to_thread(_start_up, settings)
        meter = Meter(totals, serve.get_replica_context().replica_id.unique_id)
        self._service = Service(settings, default, meter)
        self._prober = ThreadPoolExecutor(1)  # its own, so that busy threads fail no check

    async def check_health(self) -> None:
        """Serve replaces a replica that fails this. A broken card would fail only its requests."""
        await asyncio.wrap_future(self._prober.submit(use_assigned_gpu))

    def __serve_build_asgi_app__(self) -> FastAPI:
        from serve_app.routes import build_api

        return build_api(self._service, self._keys)


def _start_up(settings: Settings) -> tuple[Keys, Classifier]:
    from masm_ray.classifier import Classifier
    from masm_ray.results.journal import Journal
    from masm_ray.storage import Location
    from masm_ray.storage.s3_client import limit_patience
    from serve_app.registry import warmed_up

    use_assigned_gpu()
    Journal(Location.of(settings.results)).open()
    ready = settings.keys(), warmed_up(Classifier.load(settings.classifier))
    limit_patience(_STORE_PATIENCE_SECONDS)
    return ready


def build(settings: Settings) -> Any:
    if settings.min_replicas > settings.max_replicas:
        raise MasmError("The minimum number of replicas is above the maximum.")
    quiet = {"enable_access_log": False}
    totals = serve.deployment(Totals).options(
        ray_actor_options={"num_cpus": 0}, max_ongoing_requests=100, logging_config=quiet
    )
    endpoint = serve.deployment(serve.ingress()(Endpoint)).options(
        ray_actor_options={"num_cpus": 1, "num_gpus": settings.gpus_per_replica},
        autoscaling_config={
            "min_replicas": settings.min_replicas,
            "max_replicas": settings.max_replicas,
            "target_ongoing_requests": _TARGET_ONGOING_REQUESTS,
            "look_back_period_s": 12,
            "upscale_delay_s": 3,
            "downscale_delay_s": settings.scale_down_after,
        },
        max_ongoing_requests=MAX_ONGOING_REQUESTS,
        max_queued_requests=settings.max_queued,
        backpressure_config=BackpressureConfig(status_code=429, retry_after_s=1),
        health_check_period_s=2,  # it takes three failures to stop a replica
        graceful_shutdown_timeout_s=60,
        graceful_shutdown_wait_loop_s=0.5,
        logging_config=quiet,
    )
    return endpoint.bind(settings, totals.bind())
