"""Faults are injected by a proxy that stands between the client and the real server."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from masm_ray.errors import MasmError
from masm_ray.storage import Location, find_files, s3_client
from tests.s3_proxy import Refusal


@pytest.fixture
def file(s3_bucket):
    return Location.of(s3_bucket) / "file"


def test_throttling_and_broken_connections_are_retried(file, proxy):
    proxy.faults.update(
        PUT=[Refusal(503), Refusal(500)], GET=["cut the body", Refusal(503), "lose the answer"]
    )
    file.write_bytes(b"content")
    assert file.read_bytes() == b"content"
    assert proxy.faults == {"PUT": [], "GET": []}


def test_a_conditional_write_whose_answer_is_lost_still_wins(file, proxy):
    proxy.faults["PUT"] = ["lose the answer"]
    file.write_bytes(b"mine", only_if_absent=True)
    with pytest.raises(FileExistsError):
        file.write_bytes(b"mine", only_if_absent=True)


def test_an_unreachable_server_is_named(file, monkeypatch):
    monkeypatch.setattr(s3_client, "FIRST_CONTACT_RETRY_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(MasmError, match=f"no answer from {os.environ['AWS_ENDPOINT_URL']}"):
            find_files(file)


def test_a_missing_bucket_is_named(s3_server):
    with pytest.raises(MasmError, match="The bucket no-such-bucket does not exist"):
        find_files("s3://no-such-bucket/records.csv")


def test_an_object_replaced_while_it_is_read_is_an_error(file):
    file.write_bytes(bytes(3 << 20))
    with file.open_input() as stream, pytest.raises(MasmError, match="changed while"):
        stream.read(10)
        file.write_bytes(b"1" * (3 << 20))
        stream.read()


def test_a_file_that_is_often_replaced_always_reads_whole(file):
    versions = [b"short", b"a longer one"]
    file.write_bytes(versions[0])
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(lambda: [file.write_bytes(each) for each in versions * 30])
        while not writing.done():
            assert file.read_bytes() in versions


def test_many_threads_share_one_client_and_its_connections(file, monkeypatch, caplog):
    file.write_bytes(bytes(1 << 20))
    monkeypatch.setenv("AWS_RETRY_MODE", "standard")  # Any new setting needs a new client.
    clients = s3_client._connect.cache_info().misses
    ranges = [(at, at + 1) for at in range(0, 1 << 20, 1 << 18)]
    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(file.read_ranges, [ranges] * 32)) == [[b"\0"] * 4] * 32
    assert s3_client._connect.cache_info().misses == clients + 1
    assert not caplog.records


def test_a_listing_goes_past_a_thousand_objects(file):
    locations = [file / f"{number:04}" for number in range(1005)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda location: location.write_bytes(b""), locations))
    assert [found.location for found in file.list_files()] == locations
