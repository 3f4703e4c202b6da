import socket

import pytest

from masm_ray.cluster import cluster_address, connect
from masm_ray.errors import MasmError


def test_there_is_no_cluster_unless_one_is_named(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    assert cluster_address() is None
    assert cluster_address("local") is None


def test_an_address_given_wins_over_the_one_that_a_ray_job_inherits(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:1")
    assert cluster_address() == "127.0.0.1:1"
    assert cluster_address("127.0.0.1:2") == "127.0.0.1:2"


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("127.0.0.1:{}", "refused"),
        ("127.0.0.1", "HOST:PORT"),
        ("ray://127.0.0.1:{}", "ray job submit"),
        ("http://127.0.0.1:{}", "ray job submit"),
    ],
)
def test_an_unusable_address_is_refused_with_its_cause(form, cause):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = form.format(not_listening.getsockname()[1])
        with pytest.raises(MasmError, match=cause), connect(address):
            pass
