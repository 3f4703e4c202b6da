"""S3 objects as binary streams. Each request is small enough to be retried alone."""

import base64
import hashlib
import io
import secrets
from contextlib import suppress
from functools import partial
from typing import Any

from masm_ray.errors import MasmError
from masm_ray.storage.backend import Entry, MissingFileError
from masm_ray.storage.s3_client import request
from masm_ray.storage.s3_errors import PreconditionFailedError

PART_BYTES = 16 << 20


class ObjectReader(io.RawIOBase):
    """Reads ranges of one version of an object: a replaced object is an error, not a mixture."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._entry.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._next_range(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._next_range(PART_BYTES), b""))

    def _next_range(self, length: int) -> bytes:
        address, size, etag = self._entry
        end = min(self._position + min(length, PART_BYTES), size)
        if end <= self._position:
            return b""
        span = f"bytes={self._position}-{end - 1}"
        data: bytes = request("get_object", address, Range=span, IfMatch=etag)["Body"]
        self._position += len(data)
        return data


class ObjectWriter(io.RawIOBase):
    """Uploads in parts as it is written. Nothing is visible before `commit`."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._request = partial(request, address=address)
        self._pending = bytearray()
        self._written = 0
        self._upload_id: str | None = None
        self._parts: list[dict[str, Any]] = []
        # If the answer to a successful write is lost, its retry finds the object already there.
        # This token tells that case from another writer's object.
        self._token = {"writer": secrets.token_hex(8)}

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._written

    def write(self, data: Any) -> int:
        piece = memoryview(data).cast("B")[: PART_BYTES - len(self._pending)]
        self._pending += piece
        self._written += len(piece)
        if len(self._pending) == PART_BYTES:
            self._send_part()
        return len(piece)

    def commit(self, only_if_absent: bool) -> None:
        condition = {"IfNoneMatch": "*"} if only_if_absent else {}
        try:
            if self._upload_id is None:
                self._request("put_object", Metadata=self._token, **self._body(), **condition)
            else:
                if self._pending:
                    self._send_part()
                self._request(
                    "complete_multipart_upload",
                    UploadId=self._upload_id,
                    MultipartUpload={"Parts": self._parts},
                    **condition,
                )
        except PreconditionFailedError:
            if not self._is_published():
                raise FileExistsError(self._address) from None
        except MissingFileError:
            if not self._is_published():
                raise MasmError(f"S3 lost the upload of {self._address}.") from None

    def abandon(self) -> None:
        if self._upload_id is not None:
            with suppress(MasmError):
                self._request("abort_multipart_upload", UploadId=self._upload_id)

    def _is_published(self) -> bool:
        with suppress(MissingFileError):
            metadata = self._request("head_object")["Metadata"]
            return {name.lower(): value for name, value in metadata.items()} == self._token
        return False

    def _body(self) -> dict[str, Any]:
        """Object Lock demands a checksum, and MD5 is the one that every S3 server takes."""
        digest = hashlib.md5(self._pending, usedforsecurity=False).digest()
        return {"Body": bytes(self._pending), "ContentMD5": base64.b64encode(digest).decode()}

    def _send_part(self) -> None:
        if self._upload_id is None:
            upload = self._request("create_multipart_upload", Metadata=self._token)
            self._upload_id = upload["UploadId"]
        number = len(self._parts) + 1
        part = self._request(
            "upload_part", UploadId=self._upload_id, PartNumber=number, **self._body()
        )
        self._parts.append({"PartNumber": number, "ETag": part["ETag"]})
        self._pending.clear()
