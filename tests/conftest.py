import csv
from pathlib import Path

import pytest

from masm_ray import Classifier
from masm_ray.text.wordnet import PACKAGES, find_package
from tests.toy import toy_rows, write_rows, write_vectors

pytest_plugins = ["tests.s3_server", "tests.browser"]

EXAMPLES = Path(__file__).parent.parent / "examples"

# `make test` deals out whole files in this order, so that no worker is left alone with a long one.
LONGEST_FILES = [
    "tests/training/test_ray_train.py",
    "tests/serve_app/test_on_cluster.py",
    "tests/serve_app/test_endpoint.py",
    "tests/serve_app/test_scaling.py",
    "tests/bulk/test_ray_data.py",
    "tests/bulk/test_faults.py",
    "tests/bulk/test_autoscaling.py",
]


def pytest_collection_modifyitems(items):
    ranks = {name: rank for rank, name in enumerate(LONGEST_FILES)}
    items.sort(key=lambda item: ranks.get(item.location[0], len(ranks)))


def column(path, name):
    with (EXAMPLES / path).open(encoding="utf-8", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


@pytest.fixture(scope="session")
def classifier():
    """Fitted on a corpus large enough that `balanced` uses both student and teacher."""
    records = column("en/records.csv", "text")
    sentences = [sentence for record in records for sentence in record.split(". ")]
    others = column("en/history.csv", "text") + column("en/examples.csv", "text")
    corpus = records + sentences + others
    return Classifier.fit(EXAMPLES / "en/examples.csv", corpus, EXAMPLES / "en/labels.csv")


@pytest.fixture(scope="session")
def classifier_path(classifier, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "classifier"
    classifier.save(path)
    return path


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """A folder with `data.jsonl` and `words.vec`."""
    folder = tmp_path_factory.mktemp("toy")
    write_rows(folder / "data.jsonl", toy_rows())
    write_vectors(folder / "words.vec")
    return folder


@pytest.fixture(scope="session")
def wordnet():
    """The real one, which `make test` fetches."""
    for package in PACKAGES:
        if find_package(package) is None:
            pytest.skip("WordNet is not installed")
