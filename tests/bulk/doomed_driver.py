"""`masm`, in small steps, killing itself just before or after its Nth write to S3."""

import os
import signal
import sys
from itertools import count

from masm_ray.bulk import pool
from masm_ray.cli import main
from masm_ray.results import parts
from masm_ray.storage import s3_client

moment, moments, call = int(sys.argv[1]), count(1), s3_client._Connection.call


def doomed(connection, operation, **arguments):
    def tick():
        if operation.startswith(("put", "copy", "delete")) and next(moments) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    tick()
    response = call(connection, operation, **arguments)
    tick()
    return response


s3_client._Connection.call = doomed
pool.MOST_BATCH_BYTES, parts.ROWS_PER_PART = 40_000, 600
try:
    main(sys.argv[2:])
finally:
    print(next(moments) - 1)
