"""Policies, credentials and Object Lock."""

import json
import uuid

import pyarrow as pa
import pytest

from masm_ray.errors import MasmError
from masm_ray.storage import Location, MissingFileError, find_files
from masm_ray.storage.bundle import check_bundle_destination, load_bundle, save_bundle
from tests.docs.pages import ROOT, code_by_heading
from tests.s3_proxy import Refusal
from tests.s3_server import BUCKET, GUEST_KEY, KEY, SECRET

SEVERAL_PARTS = bytes(17 << 20)


@pytest.fixture
def seaweedfs(s3_server):
    if not s3_server.is_seaweedfs:
        pytest.skip("moto checks no policy or signature, and its Object Lock refuses copies")
    return s3_server.client


@pytest.fixture
def team(seaweedfs, proxy, monkeypatch):
    """Gives a prefix with one file, and the documented policy for it, less the actions named."""

    def with_policy(*lacking):
        prefix = uuid.uuid4().hex
        seaweedfs.put_object(Bucket=BUCKET, Key=f"{prefix}/in/a.csv", Body=b"text")
        (block,) = code_by_heading(ROOT / "docs/s3.md")["Permissions"]
        policy = json.loads(block.code.replace("court", BUCKET).replace("team", prefix))
        listing, objects = policy["Statement"]
        listing["Resource"] += objects["Resource"]
        uploads = ("CreateMultipartUpload", "UploadPart", "CompleteMultipartUpload")
        objects["Action"] += [f"s3:{action}" for action in uploads]
        for statement in (listing, objects):
            statement["Principal"] = "*"
            statement["Action"] = [a for a in statement["Action"] if a not in lacking]
        policy["Statement"] = [each for each in (listing, objects) if each["Action"]]
        seaweedfs.put_bucket_policy(Bucket=BUCKET, Policy=json.dumps(policy))
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", GUEST_KEY)
        return Location.of(f"s3://{BUCKET}/{prefix}")

    proxy.hides_missing_keys = True
    yield with_policy
    seaweedfs.delete_bucket_policy(Bucket=BUCKET)


def test_a_policy_for_one_prefix_allows_everything_there(team):
    folder = team()
    for pattern in (folder, folder / "in", folder / "*/*.csv", folder / "in/a.csv"):
        assert [file.location for file in find_files(pattern)] == [folder / "in/a.csv"]
    missing = folder / "in/a"  # It is the start of a name that exists.
    assert not missing.exists()
    for read in (missing.read_bytes, lambda: missing.read_ranges([(0, 1)])):
        with pytest.raises(MissingFileError):
            read()
    folder.check_can_commit()
    (folder / "big").write_bytes(SEVERAL_PARTS, only_if_absent=True)
    (folder / "in/a.csv").move_to(folder / "moved")
    assert (folder / "moved").read_bytes() == b"text"
    folder.delete()
    save_bundle({"file": pa.py_buffer(b"saved")}, folder, "model", 1)
    assert load_bundle(folder, "model", 1)[0]["file"] == b"saved"
    with pytest.raises(MasmError, match=rf"denied s3:GetObject on s3://{BUCKET}/other.*ListBucket"):
        find_files(folder.parent / "other")


@pytest.mark.parametrize(
    ("action", "attempt", "place"),
    [
        ("s3:GetObject", lambda folder: (folder / "in/a.csv").read_bytes(), "/in/a.csv"),
        ("s3:GetObject", lambda folder: (folder / "in/a.csv").as_file(), "/in/a.csv"),
        ("s3:ListBucket", lambda folder: (folder / "in").list_files(), "/in"),
        ("s3:PutObject", lambda folder: (folder / "in/a.csv").move_to(folder / "b"), "/b"),
        ("s3:PutObject", Location.check_can_commit, "/"),
        ("s3:PutObject", lambda folder: check_bundle_destination(folder / "m", "model"), "/m/"),
        ("s3:DeleteObject", Location.check_can_commit, "/"),
    ],
)
def test_a_lacking_permission_is_named_with_its_place(team, action, attempt, place):
    folder = team(action)
    with pytest.raises(MasmError, match=f"^S3 denied {action} on {folder}{place}"):
        attempt(folder)


def test_without_listing_a_file_can_be_read_but_none_counts_as_missing(team):
    folder = team("s3:ListBucket")
    assert find_files(folder / "in/a.csv")[0].location.read_bytes() == b"text"
    with pytest.raises(MasmError, match=r"may not exist.*s3:ListBucket"):
        (folder / "gone.csv").as_file()


def test_a_file_that_appears_just_after_it_was_hidden_is_read(s3_bucket, proxy):
    (file := Location.of(s3_bucket) / "file").write_bytes(b"new")
    proxy.faults["GET"] = [Refusal(403, "AccessDenied")]
    assert file.read_bytes() == b"new"


def test_a_lacking_permission_on_a_kms_key_is_named(s3_bucket, proxy):
    key = "arn:aws:kms:eu-west-1:111122223333:key/1234"
    message = (
        f"User: x is not authorized to perform: kms:GenerateDataKey on resource: {key} because"
    )
    proxy.faults["PUT"] = [Refusal(403, "AccessDenied", message)]
    with pytest.raises(MasmError, match=f"denied kms:GenerateDataKey on {key}, .*{s3_bucket}/file"):
        (Location.of(s3_bucket) / "file").write_bytes(b"")


@pytest.mark.parametrize(
    ("setting", "code"),
    [("AWS_ACCESS_KEY_ID", "InvalidAccessKeyId"), ("AWS_SECRET_ACCESS_KEY", "SignatureDoesNot")],
)
def test_wrong_credentials_are_told_from_a_lacking_permission(
    seaweedfs, s3_bucket, monkeypatch, setting, code
):
    monkeypatch.setenv(setting, "wrong")
    with pytest.raises(MasmError, match=f"refused the credentials.*{code}"):
        find_files(s3_bucket)


def test_an_expired_token_is_named_until_it_is_renewed(s3_bucket, proxy, tmp_path, monkeypatch):
    def expire(request):
        if request.headers["X-Amz-Security-Token"] == "old":
            return Refusal(400, "ExpiredToken", "The provided token has expired.")

    proxy.rule, credentials = expire, tmp_path / "credentials"
    renewed = f"[default]\naws_access_key_id={KEY}\naws_secret_access_key={SECRET}\n"
    credentials.write_text(renewed + "aws_session_token=old\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(credentials))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(MasmError, match="credentials have expired"):
        find_files(s3_bucket)
    credentials.write_text(renewed)
    (Location.of(s3_bucket) / "file").write_bytes(b"")


def test_a_bucket_with_object_lock_works_like_any_other(seaweedfs, proxy):
    def demand_a_plain_checksum(request):
        if request.headers["x-amz-trailer"] or request.headers["x-amz-sdk-checksum-algorithm"]:
            return Refusal(501, "NotImplemented")
        is_upload = request.command == "PUT" and not request.headers["x-amz-copy-source"]
        if is_upload and not request.headers["Content-MD5"]:
            return Refusal(400, "InvalidRequest", "Content-MD5 is required with Object Lock")

    proxy.rule, client = demand_a_plain_checksum, seaweedfs
    client.create_bucket(Bucket="locked", ObjectLockEnabledForBucket=True)
    rule = {"DefaultRetention": {"Mode": "COMPLIANCE", "Days": 1}}
    client.put_object_lock_configuration(
        Bucket="locked", ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule}
    )
    folder = Location.of("s3://locked/folder")
    folder.check_can_commit()
    (folder / "big").write_bytes(SEVERAL_PARTS)
    (folder / "a").write_bytes(b"first")
    (folder / "a").move_to(folder / "b")
    (folder / "a").write_bytes(b"second", only_if_absent=True)
    assert [(folder / name).read_bytes() for name in "ab"] == [b"second", b"first"]
    folder.delete()
    assert not folder.exists() and not (folder / "a").exists()
    assert client.list_object_versions(Bucket="locked")["Versions"]
