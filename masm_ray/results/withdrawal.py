"""Withdrawing decisions on records that a person names by their ids."""

from collections.abc import Sequence

import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.results.decisions import DecisionLog
from masm_ray.storage import Location


def withdraw_decisions(results: Location, records: Sequence[str], by: str) -> int:
    """Each is an id or a record's name. If one is unknown or ambiguous, none is withdrawn."""
    log, names = DecisionLog(results), list[str]()
    current = log.read().current
    for given in map(str.strip, records):
        found = current.filter((pc.field("id") == given) | (pc.field("record") == given))["record"]
        if not found:
            raise MasmError(f"No record with the id '{given}' has a decision.")
        if len(found) > 1:
            raise MasmError(
                f"{len(found):,} decided records have the id '{given}': name one by the column "
                "'record' of an export."
            )
        names += found.to_pylist()
    return log.withdraw(names, by)
