"""The process's one S3 client: timeouts, and retries with back-off."""

import functools
import os
import random
import threading
import time
from contextlib import suppress
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config

from masm_ray.errors import MasmError
from masm_ray.storage.backend import AccessDeniedError, MissingFileError, StoreUnreachableError
from masm_ray.storage.s3_errors import (
    BadRequestError,
    ExpiredCredentialsError,
    explain,
    is_transient,
)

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
_CONNECTING = threading.Lock()
os.register_at_fork(
    before=_CONNECTING.acquire,
    after_in_parent=_CONNECTING.release,
    after_in_child=_CONNECTING.release,
)


def limit_patience(seconds: float) -> None:
    """Stop retrying after this long. A server's callers would rather get an error than wait."""
    global FIRST_CONTACT_RETRY_SECONDS, OUTAGE_RETRY_SECONDS
    FIRST_CONTACT_RETRY_SECONDS = OUTAGE_RETRY_SECONDS = seconds


def split_address(address: str) -> tuple[str, str]:
    bucket, _, key = address.removeprefix("s3://").partition("/")
    return bucket, key


def request(operation: str, address: str, **arguments: Any) -> dict[str, Any]:
    """Call a boto3 operation on the object at `address`. A `Body` comes back as bytes."""
    send = _look_up if operation in ("head_object", "get_object") else _send
    try:
        return send(operation, address, **arguments)
    except ExpiredCredentialsError:
        _connect.cache_clear()  # boto3 reads a credentials file once, and it may have been renewed.
    return send(operation, address, **arguments)


def _look_up(operation: str, address: str, **arguments: Any) -> dict[str, Any]:
    """If a read is refused, ask a listing why.

    AWS answers 403 for a missing object unless the caller may list the whole bucket. And an answer
    to a HEAD has no body, so it gives no reason.
    """
    try:
        return _send(operation, address, **arguments)
    except (AccessDeniedError, BadRequestError) as refusal:
        is_listed = _is_listed(address)
        if is_listed is None and isinstance(refusal, AccessDeniedError):
            raise AccessDeniedError(
                f"{refusal} It may not exist: S3 tells that only to those who have s3:ListBucket "
                "there."
            ) from refusal
        if is_listed is False:
            raise MissingFileError.at(address) from None
    return _send(operation, address, **arguments)  # It may have been created in between.


def _is_listed(address: str) -> bool | None:
    """None if we may not know. A policy for `team/*` forbids the prefix `team`, but not `team/`."""
    key = split_address(address)[1]
    for prefix in (key, f"{key}/"):
        with suppress(AccessDeniedError):
            page = _send("list_objects_v2", address, Prefix=prefix, MaxKeys=1)
            return any(found["Key"] == key for found in page.get("Contents", []))
    return None


def _send(operation: str, address: str, **arguments: Any) -> dict[str, Any]:
    arguments["Bucket"], key = split_address(address)
    if "Prefix" not in arguments:  # A listing has no key.
        arguments["Key"] = key
    settings = sorted(item for item in os.environ.items() if item[0].startswith("AWS_"))
    try:
        with _CONNECTING:  # Or each of a pool's threads would build a client of its own.
            connection = _connect(os.getpid(), tuple(settings))
        return connection.call(operation, **arguments)
    except exceptions.ClientError as error:
        raise explain(error, address) from error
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
                is_final = isinstance(error, exceptions.ClientError) and not is_transient(error)
                if is_final or time.monotonic() + pause > deadline:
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
