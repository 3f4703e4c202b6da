"""Reading one Parquet file of results."""

import pyarrow as pa
import pyarrow.parquet as pq

from masm_ray.errors import MasmError
from masm_ray.storage import Location


def read_part(location: Location, columns: list[str] | None = None) -> pa.Table:
    try:
        return pq.ParquetFile(pa.BufferReader(location.read_bytes())).read(
            columns, use_threads=False
        )
    except (pa.ArrowException, OSError):
        raise MasmError(f"The results in {location} are damaged.") from None
