import pytest

from masm_ray.storage import Location
from tests.s3_proxy import Proxy


@pytest.fixture(params=["local", "s3"])
def folder(request, tmp_path):
    """An empty place on each kind of storage."""
    if request.param == "s3":
        return Location.of(request.getfixturevalue("s3_bucket"))
    return Location.of(tmp_path / "folder")


@pytest.fixture(scope="module")
def running_proxy(s3_server):
    """One for many tests, since each new address costs a new client."""
    with Proxy(s3_server.ports[0]).serving() as proxy:
        yield proxy


@pytest.fixture
def proxy(running_proxy, monkeypatch):
    """All S3 requests go through it."""
    running_proxy.reset()
    monkeypatch.setenv("AWS_ENDPOINT_URL", running_proxy.url)
    return running_proxy
