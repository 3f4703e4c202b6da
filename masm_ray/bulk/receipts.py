"""What the write step reports for each batch."""

from typing import NamedTuple

from masm_ray.bulk.batches import EndOfInput
from masm_ray.bulk.summary import Counts
from masm_ray.results.parts import StagedPart


class Receipt(NamedTuple):
    """All that the driver hears of a batch. Its size does not grow with the batch's rows."""

    counts: Counts
    endings: list[EndOfInput]
    part: StagedPart | None = None
