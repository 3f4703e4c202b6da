"""Drawing an audit's sample, by permanent random numbers.

A row's number is a hash of the row, the seed and the classifier, and the sample is the rows with
the lowest numbers. So a larger sample, or a later one, is as random as a fresh one, yet includes
most of the records that people have decided for the last.
"""

from collections import Counter
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from masm_ray.errors import MasmError
from masm_ray.notices import give_notice
from masm_ray.results.decisions import DecisionLog
from masm_ray.results.hashing import combined, is_among, name_hashes
from masm_ray.results.history import is_by_model
from masm_ray.results.identity import KEY_COLUMNS, keys_of, record_keys, record_names
from masm_ray.results.rules import Audit
from masm_ray.results.snapshot import ResultsSnapshot, from_latest
from masm_ray.storage import Location
from masm_ray.text.terms import Array


def draw_sample(results: Location, size: int, seed: int = 0) -> Audit:
    """Draw `size` rows that were not rejected, or all if there are fewer, and store the audit.

    The records come in random order, so the first few are a random sample too.
    """
    if size < 1:
        raise MasmError("A sample needs at least one record.")
    audit, earlier = from_latest(results, partial(_draw, size, seed))
    if not audit.records:
        raise MasmError(
            f"{results} has no record to audit: each was rejected, or decided before this "
            "classifier came."
        )
    start = earlier and earlier._replace(records=earlier.records[: len(audit.records)])
    if start and _is_same_draw(start, audit):
        give_notice(
            "These records are in the last sample. For more, draw a larger one, which includes it."
        )
        return start
    DecisionLog(results).add_audit(audit)
    return audit


def learned_keys(snapshot: ResultsSnapshot) -> Array:
    """The records whose decisions the classifier may have learned, and which cannot judge it."""
    history, since = snapshot.history, snapshot.manifest.classifier_since
    if not since:
        return keys_of([])
    by_person = ~is_by_model(pc.field("decided_by"))
    is_earlier = by_person & (pc.field("decided_at") <= datetime.fromisoformat(since))
    learned = set(history.events.filter(is_earlier)["record"].to_pylist())
    learned.intersection_update(history.current.filter(by_person)["record"].to_pylist())
    learned.difference_update(*(audit.records for audit in history.rules.audits))
    return keys_of(list(learned))


def _draw(size: int, seed: int, snapshot: ResultsSnapshot) -> tuple[Audit, Audit | None]:
    """The new audit, and the last one."""
    manifest, learned = snapshot.manifest, learned_keys(snapshot)
    salt = np.uint64(xxh3_64_intdigest(f"{seed} {manifest.classifier_version}".encode()))
    selection = snapshot.select(KEY_COLUMNS, pc.field("status") != "rejected")
    numbers, names, population = np.zeros(0, np.uint64), pa.array([], pa.string()), 0
    for rows in snapshot.read(selection, with_decisions=False):
        population, keys = population + len(rows), record_keys(rows)
        own = combined(np.full(len(rows), salt), keys, rows["source_row"].to_numpy(), _files(rows))
        is_low = own < numbers[-1] if len(numbers) == size else True
        entrants = np.flatnonzero(is_low & ~is_among(keys, learned))
        numbers = np.append(numbers, own[entrants])
        lowest = np.argsort(numbers)[:size]
        names = pa.concat_arrays([names, record_names(rows.take(entrants))]).take(lowest)
        numbers = numbers[lowest]
    drawn, now = Counter(names.to_pylist()), datetime.now(UTC).isoformat(timespec="seconds")
    repeats = [record for record, times in drawn.items() for _ in range(times - 1)]
    origin = manifest.generation, now, manifest.classifier_version, population
    audits = snapshot.history.rules.audits
    return Audit(list(drawn), *origin, repeats), audits[-1] if audits else None


def _files(rows: pa.Table) -> Array:
    """A hash of each row's file name. Its folder is left out, so that the folder may move."""
    paths = rows["source_file"].combine_chunks().dictionary_encode()
    names = pc.replace_substring_regex(paths.dictionary, "^.*/", "")
    return name_hashes(pa.chunked_array([names]))[paths.indices.to_numpy()]


def _is_same_draw(one: Audit, other: Audit) -> bool:
    shared = "records", "classifier_version", "population"
    return all(getattr(one, name) == getattr(other, name) for name in shared)
