"""The name by which a decision knows its record, whatever file, run or classifier it is in.

It is a hash of the record's own id and its text, as in `matching`. So a record whose text is edited
is a new one, and records that have no id and the same text are one.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.records.formats import is_document
from masm_ray.results.hashing import combined, is_own_id, name_hashes
from masm_ray.storage import Location
from masm_ray.text.terms import Array

KEY_COLUMNS = ("id", "source_file", "source_row", "text_hash")
# The letter keeps a spreadsheet from taking a name for a number.
RECORD_NAME = r"r[0-9a-f]{16}"
_NAME_BYTES = 17


def record_keys(rows: pa.Table) -> Array:
    """The number that each row's record name spells."""
    ids = name_hashes(rows["id"]) * is_own_id(rows["id"], rows["source_row"])
    ids[_documents(rows)] = 1  # A document's id is its path, which may change.
    texts = rows["text_hash"].fill_null(0).to_numpy().view(np.uint64)
    if rows["text_hash"].null_count:  # Format 1 has no hashes, so a row's place must do.
        places = combined(name_hashes(rows["source_file"]), rows["source_row"].to_numpy())
        texts = np.where(rows["text_hash"].is_null().to_numpy(), places, texts)
    return combined(ids, texts)


def record_names(rows: pa.Table) -> pa.Array:
    digits = np.frombuffer(record_keys(rows).astype(">u8").tobytes().hex().encode(), np.uint8)
    names = pa.py_buffer(np.insert(digits.reshape(-1, _NAME_BYTES - 1), 0, ord("r"), axis=1))
    spelled = pa.Array.from_buffers(pa.binary(_NAME_BYTES), len(rows), [None, names])
    return spelled.cast(pa.string())


def keys_of(names: Sequence[str]) -> Array:
    return np.frombuffer(bytes.fromhex("".join(names).replace("r", "")), ">u8").astype(np.uint64)


def _documents(rows: pa.Table) -> Array:
    """Row numbers. A .txt file may be a table, so the id must be a document's name too."""
    paths = [p for p in pc.unique(rows["source_file"]).to_pylist() if is_document(Location(p))]
    if not paths:
        return np.zeros(0, int)
    in_documents = pc.is_in(rows["source_file"], pa.array(paths))
    places = np.flatnonzero(pc.and_(in_documents, pc.match_substring(rows["id"], ".")))
    ids = rows["id"].take(places).to_pylist()
    return places[np.array([is_document(Location(id)) for id in ids], bool)]
