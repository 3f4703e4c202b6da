"""`masm serve`."""

import os
from functools import partial
from typing import Annotated

from typer import Argument, Context, Option

from masm_ray.cli import llm_options
from masm_ray.cli.display import report
from masm_ray.cli.options import EFFORT_HELP
from masm_ray.effort import Effort
from masm_ray.errors import MasmError

_scaling = partial(Option, rich_help_panel="Scaling (a replica is one process that answers)")


def serve(
    context: Context,
    classifier: Annotated[str, Argument(help="A classifier saved by 'masm fit'.")],
    results: Annotated[
        str, Option(help="The folder or s3:// prefix that stores answers and new classifiers.")
    ] = "masm-results",
    review: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=FOLDER",
            help="Results of 'masm classify' for clerks to review on the page. Repeat it for more.",
        ),
    ] = None,
    port: Annotated[int, Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    host: Annotated[
        str, Option(help="The address to listen on. Any but localhost needs an API key.")
    ] = "127.0.0.1",
    api_key_file: Annotated[
        str | None, Option(help="A file with the key that clients must send. Or set MASM_API_KEY.")
    ] = None,
    keys_file: Annotated[
        str | None, Option(help="A file with a line NAME = KEY for each clerk.")
    ] = None,
    tls_cert: Annotated[
        str | None, Option(help="A PEM file with the certificate and its chain, to serve HTTPS.")
    ] = None,
    tls_key: Annotated[
        str | None, Option(help="A PEM file with that certificate's private key.")
    ] = None,
    store_text: Annotated[
        bool, Option("--store-text", help="Keep each record's text beside its answer.")
    ] = False,
    effort: Annotated[
        Effort, Option(help=f"{EFFORT_HELP} A request may choose another.")
    ] = Effort.BALANCED,
    min_replicas: Annotated[int, _scaling(min=1, help="Replicas to keep running when idle.")] = 1,
    max_replicas: Annotated[
        int | None, _scaling(min=1, help="The most replicas. By default one per core, up to 8.")
    ] = None,
    gpus_per_replica: Annotated[
        float,
        _scaling(
            min=0, max=1, help="Each replica's share of a GPU, such as 0.25. With 0 it uses none."
        ),
    ] = 0,
    scale_down_after: Annotated[
        float, _scaling(min=0, help="Seconds of low load before a replica is stopped.")
    ] = 300,
    max_queued: Annotated[
        int, _scaling(min=1, help="How many requests may wait. Any more get HTTP status 429.")
    ] = 256,
    llm: llm_options.Address = None,
    llm_model: llm_options.Model = None,
    about: llm_options.About = None,
    language: llm_options.Language = None,
    llm_invented: llm_options.Invented = None,
    llm_labels: llm_options.Labels = None,
    llm_budget: llm_options.Budget = None,
    llm_concurrency: llm_options.Concurrency = None,
    llm_timeout: llm_options.Timeout = None,
    llm_replies: llm_options.Replies = None,
) -> None:
    """Start an HTTP endpoint and a web page that classify records and store every answer."""
    from serve_app.local import serve_locally
    from serve_app.settings import Settings
    from serve_app.tls import Tls

    settings = Settings(
        classifier=classifier,
        results=results,
        api_key_file=api_key_file,
        keys_file=keys_file,
        review=_by_name(review or []),
        store_text=store_text,
        effort=effort,
        min_replicas=min_replicas,
        max_replicas=max_replicas or max(min_replicas, min(os.cpu_count() or 1, 8)),
        gpus_per_replica=gpus_per_replica,
        scale_down_after=scale_down_after,
        max_queued=max_queued,
        llm=llm_options.chosen_llm(context),
    )
    serve_locally(settings, host, port, Tls.checked(tls_cert, tls_key), report)


def _by_name(pairs: list[str]) -> dict[str, str]:
    folders: dict[str, str] = {}
    for pair in pairs:
        name, _, folder = pair.partition("=")
        if not folder:
            raise MasmError(f"--review needs NAME=FOLDER, such as nightly=results, not '{pair}'.")
        if name in folders:
            raise MasmError(f"--review gives the name '{name}' twice.")
        folders[name] = folder
    return folders
