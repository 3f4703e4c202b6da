"""The process's one S3 client: timeouts, retries with back-off, and errors in plain words."""

import functools
import os
import random
import threading
import time
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config

from masm_ray.errors import MasmError
from masm_ray.storage.backend import MissingFileError, StoreUnreachableError

# A server that never answered is probably a wrong address; one that did is probably restarting.
FIRST_CONTACT_RETRY_SECONDS = 12.0
OUTAGE_RETRY_SECONDS = 60.0

_CONNECTIONS = 64
_CONFIG = Config(
    connect_timeout=4,
    read_timeout=10,
    retries={"total_max_attempts": 1},  # botocore's own retries do not cover reading the body.
    max_pool_connections=_CONNECTIONS,
    request_checksum_calculation="when_required",  # Many S3 servers refuse the newer checksums.
    response_checksum_validation="when_required",
)
_NETWORK_ERRORS = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
)
_TRANSIENT_CODES = {"RequestTimeout", "SlowDown", "ConditionalRequestConflict", "InternalError"}
_CREDENTIAL_CODES = {"ExpiredToken", "InvalidToken", "InvalidAccessKeyId"}
_CONNECTING = threading.Lock()
os.register_at_fork(
    before=_CONNECTING.acquire,
    after_in_parent=_CONNECTING.release,
    after_in_child=_CONNECTING.release,
)


class PreconditionFailedError(MasmError):
    """The object is not in the state that a conditional request asked for."""

    @classmethod
    def at(cls, address: str) -> PreconditionFailedError:
        return cls(f"{address} changed while it was being read.")


class PastTheEndError(MasmError):
    """The range asked for starts after the object's last byte."""


def limit_patience(seconds: float) -> None:
    """Stop retrying after this long. A server's callers would rather get an error than wait."""
    global FIRST_CONTACT_RETRY_SECONDS, OUTAGE_RETRY_SECONDS
    FIRST_CONTACT_RETRY_SECONDS = OUTAGE_RETRY_SECONDS = seconds


def split_address(address: str) -> tuple[str, str]:
    bucket, _, key = address.removeprefix("s3://").partition("/")
    return bucket, key


def request(operation: str, address: str, **arguments: Any) -> dict[str, Any]:
    """Call a boto3 operation on the object at `address`. A `Body` comes back as bytes."""
    arguments["Bucket"], key = split_address(address)
    if "Prefix" not in arguments:  # A listing has no key.
        arguments["Key"] = key
    settings = sorted(item for item in os.environ.items() if item[0].startswith("AWS_"))
    try:
        with _CONNECTING:  # Or each of a pool's threads would build a client of its own.
            connection = _connect(os.getpid(), tuple(settings))
        return connection.call(operation, **arguments)
    except exceptions.ClientError as error:
        raise _as_masm_error(error, address) from error
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError) as error:
        raise MasmError(
            f"No S3 credentials for {address}: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        ) from error
    except exceptions.SSLError as error:
        raise MasmError(
            f"Cannot reach {address}: the secure connection failed (set AWS_CA_BUNDLE if the "
            "server has a private certificate)."
        ) from error
    except _NETWORK_ERRORS as error:
        server = connection.client.meta.endpoint_url
        raise StoreUnreachableError(f"Cannot reach {address}: no answer from {server}.") from error
    except exceptions.ParamValidationError as error:
        raise MasmError(f"{address} is not a valid S3 address.") from error
    except (exceptions.BotoCoreError, ValueError) as error:
        raise MasmError(f"Cannot use {address}: {str(error).rstrip('.')}.") from error


class _Connection:
    def __init__(self) -> None:
        self.client = boto3.Session().client("s3", config=_CONFIG)
        self.has_answered = False
        # Beyond its pool, urllib3 would open a connection for one request, and log a warning.
        self._free_connections = threading.Semaphore(_CONNECTIONS)

    def call(self, operation: str, **arguments: Any) -> dict[str, Any]:
        seconds = OUTAGE_RETRY_SECONDS if self.has_answered else FIRST_CONTACT_RETRY_SECONDS
        deadline = time.monotonic() + seconds
        pause = 0.1
        while True:
            try:
                with self._free_connections:
                    response: dict[str, Any] = getattr(self.client, operation)(**arguments)
                    if "Body" in response:
                        response["Body"] = response["Body"].read()
            except (exceptions.ClientError, *_NETWORK_ERRORS) as error:
                if not _is_transient(error) or time.monotonic() + pause > deadline:
                    raise
                time.sleep(random.uniform(pause / 2, pause))
                pause = min(pause * 2, 4.0)
            else:
                self.has_answered = True
                return response


@functools.lru_cache(maxsize=1)
def _connect(process: int, settings: tuple[tuple[str, str], ...]) -> _Connection:
    """The arguments only key the cache: a fork, or other settings, needs a new client."""
    return _Connection()


def _code_and_status(error: exceptions.ClientError) -> tuple[str, int]:
    code = error.response.get("Error", {}).get("Code", "")
    return code, error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)


def _is_transient(error: Exception) -> bool:
    if not isinstance(error, exceptions.ClientError):
        return True
    code, status = _code_and_status(error)
    return code in _TRANSIENT_CODES or status in (408, 429, 500, 502, 503, 504)


def _as_masm_error(error: exceptions.ClientError, address: str) -> MasmError:
    code, status = _code_and_status(error)
    if code == "NoSuchBucket":
        return MasmError(f"The bucket {split_address(address)[0]} does not exist.")
    if status == 404:
        return MissingFileError.at(address)
    if status in (401, 403) or code in _CREDENTIAL_CODES:
        return MasmError(f"S3 refused the credentials for {address} ({code}).")
    if status == 412:
        return PreconditionFailedError.at(address)
    if status == 416:
        return PastTheEndError(f"{address} is shorter than expected.")
    return MasmError(f"S3 failed on {address} ({code or status}).")
