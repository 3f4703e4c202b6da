"""What a killed writer leaves may hold record text, so the next one removes it."""

import subprocess
import sys
import tempfile

import pytest

from masm_ray.bulk import BulkJob
from masm_ray.storage import Location
from masm_ray.storage.drafts import scratch_folder

KILLED = """
import os, sys
from masm_ray.storage import Location
from masm_ray.storage.drafts import scratch_folder
with Location.of(sys.argv[1]).open_output() as draft, scratch_folder() as scratch:
    (scratch / "sheet.xml").write_text("CONFIDENTIAL")
    draft.write(b"CONFIDENTIAL")
    draft.flush()
    os.kill(os.getpid(), 9)
"""


def leaks(folder):
    return [p for p in folder.rglob("*") if p.is_file() and b"CONFIDENTIAL" in p.read_bytes()]


@pytest.mark.parametrize(("killed_at", "out"), [("r.csv", "r.xlsx"), ("out/_staging/x", "out")])
def test_a_run_removes_what_a_killed_one_left(tmp_path, monkeypatch, killed_at, out):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / killed_at])
    assert len(leaks(tmp_path)) == 2
    BulkJob("examples/en/records.csv", tmp_path / out)
    assert leaks(tmp_path) == []


def test_a_draft_in_use_stays(tmp_path):
    with Location.of(tmp_path / "file").open_output() as draft, scratch_folder() as scratch:
        (scratch / "work").write_text("kept")
        draft.write(b"kept")
        draft.flush()
        Location.of(tmp_path).remove_abandoned_drafts()
        with scratch_folder():
            assert (scratch / "work").exists()
    assert (tmp_path / "file").read_text() == "kept"
