"""What an S3 server's error means, in plain words."""

import re

from botocore.exceptions import ClientError

from masm_ray.errors import MasmError
from masm_ray.storage.backend import AccessDeniedError, MissingFileError

_TRANSIENT_CODES = {"RequestTimeout", "SlowDown", "ConditionalRequestConflict", "InternalError"}
_EXPIRY_CODES = {"ExpiredToken", "TokenRefreshRequired", "SecurityTokenExpired"}
_CREDENTIAL_CODES = {"InvalidToken", "InvalidAccessKeyId", "SignatureDoesNotMatch"}
# Every other operation that we use needs s3:PutObject.
_ACTIONS = {
    "HeadObject": "s3:GetObject",
    "GetObject": "s3:GetObject",
    "ListObjectsV2": "s3:ListBucket",
    "DeleteObject": "s3:DeleteObject",
    "AbortMultipartUpload": "s3:AbortMultipartUpload",
}
_KMS_DENIAL = re.compile(r"perform: (kms:\w+)(?: on resource: \"?(arn:[^\s\"]+))?")


class PreconditionFailedError(MasmError):
    """The object is not in the state that a conditional request asked for."""

    @classmethod
    def at(cls, address: str) -> PreconditionFailedError:
        return cls(f"{address} changed while it was being read.")


class PastTheEndError(MasmError):
    """The range asked for starts after the object's last byte."""


class ExpiredCredentialsError(MasmError):
    pass


class BadRequestError(MasmError):
    """A 400 with no reason, as any answer to a HEAD lacks one."""


def is_transient(error: ClientError) -> bool:
    status, code, _ = _details(error)
    return code in _TRANSIENT_CODES or status in (408, 429, 500, 502, 503, 504)


def explain(error: ClientError, address: str) -> MasmError:
    status, code, message = _details(error)
    if code == "NoSuchBucket":
        return MasmError(f"The bucket {address.split('/')[2]} does not exist.")
    if status == 404:
        return MissingFileError.at(address)
    if status == 412:
        return PreconditionFailedError.at(address)
    if status == 416:
        return PastTheEndError(f"{address} is shorter than expected.")
    if code in _EXPIRY_CODES:
        return ExpiredCredentialsError(
            f"The S3 credentials have expired ({code}): renew them to use {address}."
        )
    if status == 401 or code in _CREDENTIAL_CODES:
        return MasmError(f"S3 refused the credentials for {address} ({code}).")
    if kms := _KMS_DENIAL.search(message):
        key = kms[2] or "the KMS key"
        return MasmError(f"S3 denied {kms[1]} on {key}, which encrypts {address}.")
    if code in ("AccessDenied", "403"):
        action = _ACTIONS.get(error.operation_name, "s3:PutObject")
        return AccessDeniedError(f"S3 denied {action} on {address}.")
    kind = BadRequestError if code == "400" else MasmError
    return kind(f"S3 failed on {address} ({code}{message and ': '}{message.rstrip('.')}).")


def _details(error: ClientError) -> tuple[int, str, str]:
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    body = error.response.get("Error", {})
    return status, body.get("Code") or str(status), body.get("Message") or ""
