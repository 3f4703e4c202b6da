import pyarrow as pa
import pytest

from masm_ray.errors import MasmError
from masm_ray.storage import Location
from masm_ray.storage.bundle import (
    bundle_version,
    load_bundle,
    restore_bundle,
    save_bundle,
    saved_versions,
)


def bundle(content):
    return {"weights/a.bin": pa.py_buffer(content), "empty": pa.py_buffer(b"")}


def test_saving_keeps_two_versions_and_the_users_own_files(folder):
    save_bundle(bundle(b"1"), folder, "model", 1)
    (folder / "notes.txt").write_bytes(b"mine")
    for content in (b"2", b"3", b"3"):
        save_bundle(bundle(content), folder, "model", 1)
    assert load_bundle(folder, "model", 2) == (bundle(b"3"), bundle_version(bundle(b"3")))
    kept = {file.location.relative_to(folder).split("/")[0] for file in folder.list_files()}
    versions = {bundle_version(bundle(content)) for content in (b"2", b"3")}
    assert kept == {".masm-model", "model.json", "notes.txt", *versions}


def test_the_previous_version_is_restored_unless_it_is_damaged(folder):
    first, second = (bundle_version(bundle(content)) for content in (b"1", b"2"))
    save_bundle(bundle(b"1"), folder, "model", 1)
    with pytest.raises(MasmError, match="no earlier version"):
        restore_bundle(folder, "model")
    save_bundle(bundle(b"2"), folder, "model", 1)
    assert load_bundle(folder, "model", 1, first) == (bundle(b"1"), first)
    assert restore_bundle(folder, "model") == restore_bundle(folder, "model", first) == first
    assert load_bundle(folder, "model", 1)[0] == bundle(b"1")
    (folder / second / "empty").delete()
    for version, cause in ((None, "damaged"), ("../other", "does not have version")):
        with pytest.raises(MasmError, match=cause):
            restore_bundle(folder, "model", version)
    assert saved_versions(folder, "model") == [first, second]


@pytest.mark.parametrize("name", ["notes.txt", "model.json"])
def test_a_folder_of_other_files_is_refused(folder, name):
    (folder / name).write_bytes(b"{}")
    with pytest.raises(MasmError, match="holds other files"):
        save_bundle(bundle(b"1"), folder, "model", 1)
    assert len(folder.list_files()) == 1


def test_an_interrupted_save_harms_nothing_and_can_be_repeated(folder, monkeypatch):
    write_bytes = Location.write_bytes

    def stop_at_the_index(location, data):
        if location.name == "model.json":
            raise KeyboardInterrupt
        write_bytes(location, data)

    def save_interrupted(content):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Location, "write_bytes", stop_at_the_index)
            save_bundle(bundle(content), folder, "model", 1)

    save_interrupted(b"1")
    save_bundle(bundle(b"2"), folder, "model", 1)
    save_interrupted(b"3")
    assert load_bundle(folder, "model", 1)[0] == bundle(b"2")


def test_each_reason_not_to_load_is_named(folder):
    def refused(cause, kind="model", format_version=2):
        with pytest.raises(MasmError, match=cause):
            load_bundle(folder, kind, format_version)

    refused("does not exist")
    save_bundle(bundle(b"1"), folder, "model", 2)
    refused("newer masm-ray", format_version=1)
    refused("holds a model, not a classifier", kind="classifier")
    weights = folder / bundle_version(bundle(b"1")) / "weights/a.bin"
    weights.write_bytes(b"9")
    refused("damaged: its files differ")
    weights.delete()
    refused(r"damaged: .*a\.bin does not exist")
    (folder / "model.json").write_bytes(b"[")
    refused(r"damaged: model\.json")
