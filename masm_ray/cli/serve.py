"""`masm serve`."""

import os
from typing import Annotated

from typer import Argument, Option

from masm_ray.cli.display import report
from masm_ray.effort import Effort

_SCALING = "Scaling"


def serve(
    classifier: Annotated[str, Argument(help="A classifier saved by 'masm fit'.")],
    results: Annotated[
        str, Option(help="The folder or s3:// prefix for answers and named classifiers.")
    ] = "masm-results",
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    host: Annotated[str, Option(help="Any but a loopback address needs an API key.")] = "127.0.0.1",
    api_key_file: Annotated[
        str | None, Option(help="A file with the key that clients send. Or set MASM_API_KEY.")
    ] = None,
    store_text: Annotated[
        bool, Option("--store-text", help="Keep each record's text beside its answer.")
    ] = False,
    effort: Annotated[Effort, Option(help="For requests that name none.")] = Effort.BALANCED,
    min_replicas: Annotated[int, Option(min=1, rich_help_panel=_SCALING)] = 1,
    max_replicas: Annotated[
        int | None, Option(min=1, help="By default one a core, up to 8.", rich_help_panel=_SCALING)
    ] = None,
    gpus_per_replica: Annotated[
        float, Option(min=0, max=1, help="Such as 0.25.", rich_help_panel=_SCALING)
    ] = 0,
    scale_down_after: Annotated[
        float, Option(min=0, help="Seconds of low load.", rich_help_panel=_SCALING)
    ] = 300,
    max_queued: Annotated[
        int, Option(min=1, help="Waiting requests before 429.", rich_help_panel=_SCALING)
    ] = 256,
) -> None:
    """Answer over HTTP on this machine, and store every answer."""
    from serve_app.local import serve_locally
    from serve_app.settings import Settings

    settings = Settings(
        classifier=classifier,
        results=results,
        api_key_file=api_key_file,
        store_text=store_text,
        effort=effort,
        min_replicas=min_replicas,
        max_replicas=max_replicas or max(min_replicas, min(os.cpu_count() or 1, 8)),
        gpus_per_replica=gpus_per_replica,
        scale_down_after=scale_down_after,
        max_queued=max_queued,
    )
    serve_locally(settings, host, port, report)
