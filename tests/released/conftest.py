"""Copies of what the release 5b7730f stored. write_fixtures.py tells how each was made."""

import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

STORED = Path(__file__).parent / "5b7730f"
RELEASED_INBOX = "/srv/inbox"


def expected(name):
    """What the released code gave."""
    return json.loads((STORED / f"expected/{name}.json").read_bytes())


@pytest.fixture
def released(tmp_path, monkeypatch):
    """A copy of all the files, as the working directory."""
    folder = shutil.copytree(STORED, tmp_path / "released")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def released_office(tmp_path):
    """An office after two nights of `masm classify`, as if it had always been in `tmp_path`.

    Night 1 read cases.csv (40 records with ids; C-007 is rejected) and letters/17.txt. Night 2
    read calls.csv (8 records without ids). `command` is the arguments of another night, and `rows`
    is what `read_results` gave.
    """
    inbox = shutil.copytree(STORED / "office/inbox", tmp_path / "inbox")
    results = shutil.copytree(STORED / "office/results", tmp_path / "results")
    (results / "_staging").mkdir(exist_ok=True)  # left empty by a run, so git does not keep it
    model = shutil.copytree(STORED / "models/words", tmp_path / "model")
    examples = shutil.copy(STORED / "inputs/examples.csv", tmp_path / "examples.csv")

    def repointed(content):
        return content.replace(RELEASED_INBOX.encode(), bytes(inbox))

    for file in [*results.glob("_manifests/*"), *results.glob("_rejects/*")]:
        file.write_bytes(repointed(file.read_bytes()))
    for file in results.glob("*.parquet"):
        part = pq.read_table(file)
        sources = pc.replace_substring(part["source_file"], RELEASED_INBOX, str(inbox))
        notes = {name: repointed(note) for name, note in part.schema.metadata.items()}
        part = part.set_column(part.column_names.index("source_file"), "source_file", sources)
        pq.write_table(part.replace_schema_metadata(notes), file, compression="zstd")
    # A local file's stamp is its modification time, which git does not keep.
    for entry in json.loads(max(results.glob("_manifests/*")).read_bytes())["inputs"]:
        os.utime(entry["path"], ns=(int(entry["stamp"]),) * 2)

    return SimpleNamespace(
        inbox=inbox,
        examples=examples,
        model=model,
        results=results,
        command=("classify", inbox, "--examples", examples, "--model", model, "--out", results),
        rows=[
            row | {"source_file": row["source_file"].replace(RELEASED_INBOX, str(inbox))}
            for row in expected("nightly-results")
        ],
    )
