"""`masm`, in small steps, killing itself just before or after its Nth write to S3."""

import os
import signal
import sys
from itertools import count

from masm_ray import Effort
from masm_ray.bulk import batches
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
batches.BATCH_BYTES[Effort.FAST], parts.ROWS_PER_PART = 8_000, 300
try:
    main(sys.argv[2:])
finally:
    print(next(moments) - 1)
