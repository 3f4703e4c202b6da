"""Objects on S3, seen as files and folders."""

import io
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

from masm_ray.errors import MasmError
from masm_ray.storage.backend import Entry, MissingFileError
from masm_ray.storage.s3_client import request, split_address
from masm_ray.storage.s3_ranges import read_ranges
from masm_ray.storage.s3_streams import PART_BYTES, ObjectReader, ObjectWriter

_READ_AHEAD_BYTES = 1 << 20


class S3Backend:
    def stat(self, address: str) -> Entry | None:
        if _is_bucket(address):
            return None
        try:
            head = request("head_object", address)
        except MissingFileError:
            return None
        # Some servers have real folders. In a versioned bucket, SeaweedFS gives one an empty ETag.
        if head.get("ContentType") == "httpd/unix-directory" or head["ETag"] == '""':
            return None
        return Entry(address, head["ContentLength"], head["ETag"])

    def is_folder(self, address: str) -> bool:
        return _is_bucket(address) or next(self.walk(address), None) is not None

    def walk(self, address: str) -> Iterator[Entry]:
        bucket, key = split_address(address)
        page_mark: dict[str, str] = {}
        while True:
            page = request("list_objects_v2", address, Prefix=key and f"{key}/", **page_mark)
            for found in page.get("Contents", []):
                if not found["Key"].endswith("/"):
                    yield Entry(f"s3://{bucket}/{found['Key']}", found["Size"], found["ETag"])
            if not page.get("IsTruncated"):
                return
            page_mark = {"ContinuationToken": page["NextContinuationToken"]}

    def read(self, address: str) -> bytes:
        if _is_bucket(address):
            raise MissingFileError.at(address)
        content: bytes = request("get_object", address)["Body"]
        return content

    def read_ranges(self, address: str, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
        if _is_bucket(address):
            raise MissingFileError.at(address)
        return read_ranges(address, ranges)

    @contextmanager
    def open_input(self, address: str, read_ahead: bool = True) -> Iterator[BinaryIO]:
        buffer_bytes = _READ_AHEAD_BYTES if read_ahead else 1
        with io.BufferedReader(ObjectReader(self._existing(address)), buffer_bytes) as stream:
            yield stream

    @contextmanager
    def open_output(self, address: str, only_if_absent: bool) -> Iterator[BinaryIO]:
        if _is_bucket(address):
            raise MasmError(f"Cannot write {address}: it is a bucket.")
        writer = ObjectWriter(address)
        try:
            with io.BufferedWriter(writer) as stream:
                yield stream
            writer.commit(only_if_absent)
        except BaseException:
            writer.abandon()
            raise

    def delete(self, address: str) -> None:
        file = self.stat(address)
        for entry in [file] if file else list(self.walk(address)):
            request("delete_object", entry.address)

    def move(self, address: str, target: str) -> None:
        bucket, key = split_address(address)
        if self._existing(address).size <= 16 * PART_BYTES:
            request("copy_object", target, CopySource={"Bucket": bucket, "Key": key})
        else:  # One copy request would outlast the timeout, and cannot pass 5 GB.
            with self.open_input(address) as old, self.open_output(target, False) as new:
                shutil.copyfileobj(old, new, PART_BYTES)
        request("delete_object", address)

    def _existing(self, address: str) -> Entry:
        if (entry := self.stat(address)) is None:
            raise MissingFileError.at(address)
        return entry


def _is_bucket(address: str) -> bool:
    return not split_address(address)[1]
