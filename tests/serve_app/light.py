"""The real application under uvicorn, in a thread and without Ray. It starts in a moment."""

import asyncio
import socket
import threading
from contextlib import contextmanager
from functools import partial
from unittest.mock import Mock, patch

import uvicorn

from masm_ray import Classifier
from masm_ray.results.journal import Journal
from masm_ray.storage import Location
from serve_app import registry
from serve_app.routes import build_api
from serve_app.service import Service
from serve_app.settings import Settings
from tests.serve_app.server import Server


@contextmanager
def serving_lightly(classifier, results, *, key=None, port=0, **settings):
    """`classifier` is a `Classifier` or its path, and `settings` are those of `Settings`.

    `key` becomes the API key. Two of these on one `results` are two replicas.
    """
    settings = Settings(classifier="unused", results=str(results), **settings)
    classifier = classifier if isinstance(classifier, Classifier) else Classifier.load(classifier)
    keys = {**settings.keys(), **({key.encode(): None} if key else {})}
    Journal(Location.of(results)).open()
    service = Service(settings, classifier, meter=Mock())
    _unbatch(service._answering, "_student", "_teacher")
    _unbatch(service._recorder, "_commit")
    config = uvicorn.Config(build_api(service, keys), log_config=None, access_log=False)
    web = uvicorn.Server(config)
    # The socket listens already, so a request that comes early waits for the thread.
    with (
        socket.create_server(("127.0.0.1", port)) as listener,
        patch.object(registry, "_FRESH_SECONDS", 0),  # or each change would wait a second
    ):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=lambda: asyncio.run(web.serve([listener])))
        thread.start()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        try:
            yield Server(None, url, results, headers, "")
        finally:
            web.should_exit = True
            thread.join()


def _unbatch(part, *names):
    """Serve's batching needs a replica, so here each batch is of one request."""

    async def alone(name, request):
        return (await getattr(type(part), name).__wrapped__(part, [request]))[0]

    for name in names:
        setattr(part, name, partial(alone, name))
