import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from masm_ray.errors import MasmError
from masm_ray.storage import Location, s3_streams
from tests.s3_proxy import Refusal


def test_runs_may_check_at_once_and_leave_no_file(folder):
    def start_a_run(_):
        folder.remove_abandoned_drafts()
        folder.check_can_commit()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(start_a_run, range(8)))
    assert not folder.list_files()


@pytest.mark.parametrize("status", [400, 501])
def test_a_store_that_refuses_the_condition_is_found(s3_bucket, proxy, status):
    refusal = Refusal(status, "NotImplemented", "A header you provided is not implemented.")
    proxy.rule = lambda request: request.headers["If-None-Match"] and refusal
    with pytest.raises(
        MasmError, match=r"refuses conditional writes \(If-None-Match\).*Implemented"
    ):
        Location.of(s3_bucket).check_can_commit()
    assert not Location.of(s3_bucket).list_files()


def test_a_store_that_ignores_the_condition_is_found(s3_bucket, monkeypatch):
    request = s3_streams.request

    def unconditional(*arguments, IfNoneMatch=None, **options):  # It is signed, so no proxy can.
        return request(*arguments, **options)

    monkeypatch.setattr(s3_streams, "request", unconditional)
    with pytest.raises(MasmError, match=r"ignores conditional writes \(If-None-Match\)"):
        Location.of(s3_bucket).check_can_commit()
    assert not Location.of(s3_bucket).list_files()


def test_a_disk_without_hard_links_is_found(tmp_path, monkeypatch):
    def link(*paths):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    monkeypatch.setattr(os, "link", link)
    with pytest.raises(MasmError, match="refuses hard links"):
        Location.of(tmp_path).check_can_commit()
    assert not list(tmp_path.iterdir())
