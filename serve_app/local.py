"""Serving on this machine, on a Ray of the command's own."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import replace
from io import StringIO

from masm_ray.classifier import Classifier
from masm_ray.cluster.environment import environment_variables
from masm_ray.cluster.placement import MOST_CPUS
from masm_ray.errors import MasmError
from masm_ray.results.journal import Journal
from masm_ray.results.snapshot import ResultsSnapshot
from masm_ray.storage import Location
from serve_app.guards import is_loopback
from serve_app.limits import REQUEST_SECONDS
from serve_app.settings import Settings
from serve_app.tls import Tls

# Serve's processes read these as they start. cluster.yaml sets the same.
SERVE_ENVIRONMENT = {
    "RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH": "serve_app.guards.proxy_middleware",
    # Our code never blocks the event loop, so it needs no thread of its own.
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_HANDLE_AUTOSCALING_METRIC_PUSH_INTERVAL_S": "2",
}


def serve_locally(
    settings: Settings, host: str, port: int, tls: Tls | None, report: Callable[[str], None]
) -> None:
    """Serve until interrupted. What can be wrong is checked before Ray starts."""
    if not settings.keys() and not is_loopback(host):
        raise MasmError(
            f"Serving on {host} needs an API key: set MASM_API_KEY, or give --api-key-file or "
            "--keys-file."
        )
    _check_port(host, port)
    _check_gpus(settings)
    paths = settings.model_dump(
        include={"classifier", "results", "api_key_file", "keys_file"}, exclude_none=True
    )
    settings = settings.model_copy(update={k: str(Location.of(v)) for k, v in paths.items()})
    review = {name: str(Location.of(folder)) for name, folder in settings.review.items()}
    settings = settings.model_copy(update={"review": review})
    for folder in map(Location, review.values()):
        ResultsSnapshot(folder).folder.location.check_can_commit()
    if llm := settings.llm:
        llm = replace(llm, replies=str(llm.replies_folder))
        settings = settings.model_copy(update={"llm": llm})
    version = Classifier.load(settings.classifier).version

    from ray import serve

    from masm_ray.cluster.ray_internals import usable_cores
    from serve_app.deployment import build

    application = build(settings)
    Journal(Location.of(settings.results)).open()
    # Fits get CPUs of their own, or they would find none beside the most replicas.
    cpus = settings.max_replicas + min(usable_cores(), MOST_CPUS)
    with local_serve(host, port, cpus, tls):
        try:
            serve.run(application, name="masm")
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[-1].rstrip(".")
            raise MasmError(f"The endpoint could not start: {cause}.") from None
        report(f"Answers are stored in {settings.results}")
        if llm:
            report(f"New named classifiers will send {llm.what_is_sent} to {llm.host}")
        if not (tls or is_loopback(host)):
            report("Records and the API key cross the network unencrypted: see --tls-cert")
        report(f"Serving classifier {version} at {'https' if tls else 'http'}://{host}:{port}")
        with suppress(KeyboardInterrupt):
            threading.Event().wait()


@contextmanager
def local_serve(host: str, port: int, cpus: int, tls: Tls | None = None) -> Iterator[None]:
    """Ray Serve, with no application yet. Requests in progress are finished at the end."""
    from ray import serve

    from masm_ray.cluster.embedded import embedded_ray

    logging.getLogger("ray.serve").addFilter(lambda record: record.levelno >= logging.ERROR)
    # Ray's workers would otherwise give way to every other process on the machine.
    environment = environment_variables(RAY_worker_niceness="0", **SERVE_ENVIRONMENT)
    with ExitStack() as last, environment, embedded_ray(num_cpus=cpus):
        http = {"host": host, "port": port, "request_timeout_s": REQUEST_SECONDS}
        serve.start(
            http_options=http | (tls.http_options if tls else {}),
            logging_config={"enable_access_log": False},
        )
        try:
            yield
        finally:
            # Ray prints the end of Serve's controller as if it were a failure.
            last.enter_context(redirect_stdout(StringIO()))
            serve.shutdown()


def _check_port(host: str, port: int) -> None:
    """Serve's proxy would share a busy port with another Serve, or retry for minutes."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise MasmError(f"Cannot listen on {host}:{port}: {cause.lower()}.") from None


def _check_gpus(settings: Settings) -> None:
    if needed := settings.gpus_per_replica * settings.min_replicas:
        import torch

        if needed > (found := torch.cuda.device_count()):
            raise MasmError(f"The replicas need {needed:g} GPUs, and torch finds {found} here.")
