import pytest

from masm_ray.storage import Location


@pytest.fixture(params=["local", "s3"])
def folder(request, tmp_path):
    """An empty place on each kind of storage."""
    if request.param == "s3":
        return Location.of(request.getfixturevalue("s3_bucket"))
    return Location.of(tmp_path / "folder")
