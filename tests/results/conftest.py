import csv
import gzip
import io
from pathlib import Path

import pyarrow.dataset
import pytest

from masm_ray import read_results
from masm_ray.bulk import BulkJob


class Office:
    """An inbox `in` and a folder of results `out`, in the working directory."""

    def __init__(self, classifier):
        self.classifier = classifier
        Path("in").mkdir()

    def put(self, name, records, header="id,text"):
        """A mapping of ids to texts, or a list of texts for a file without ids."""
        rows = records.items() if isinstance(records, dict) else ([text] for text in records)
        content = io.StringIO()
        csv.writer(content).writerows([header.split(",")[isinstance(records, list) :], *rows])
        path, data = Path("in", name), content.getvalue().encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    def night(self, inbox="in", classifier=None, **options):
        job = BulkJob(inbox, "out", effort="fast", **options)
        return job.run(classifier or self.classifier)

    def column(self, name):
        table = read_results("out")
        plain = pyarrow.dataset.dataset("out", schema=table.schema).to_table()
        assert sorted(map(str, plain.to_pylist())) == sorted(map(str, table.to_pylist()))
        return table[name].to_pylist()

    def ids(self):
        return sorted(self.column("id"))


@pytest.fixture
def office(classifier, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Office(classifier)


def dispute(number):
    return f"my landlord kept {number} pounds of the deposit"


def numbered(ids, offset=0):
    return {str(id): dispute(id + offset) for id in ids}
