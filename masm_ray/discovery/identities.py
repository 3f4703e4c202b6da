"""The ids of sampled records. A sample keeps only texts, so the records are read again."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.classifier.sample import Corpus
from masm_ray.classifier.texts import column_of, is_missing, is_table, texts_in
from masm_ray.notices import notices_sent_to
from masm_ray.records import Columns
from masm_ray.records.corpus import ids_of_texts
from masm_ray.records.files import paths_in


def rereadable_with_ids(records: Corpus, columns: Columns) -> Corpus:
    """Paths, a table or an array, since an iterator can be read only once."""
    return records if is_table(records) else paths_in(records) or texts_in(records, columns)


def ids_in(records: Corpus, texts: Sequence[str], columns: Columns) -> dict[str, str]:
    """The id of the first record with each text. Texts in memory that have none count from 1."""
    if paths := paths_in(records):
        with notices_sent_to(lambda _: None):  # they were given on the first reading
            return ids_of_texts(paths, columns, texts)
    every = texts_in(records, columns)
    places = pc.index_in(pa.array(texts, every.type), every).to_pylist()
    own = column_of(records, columns.id_name, "id", required=False) if is_table(records) else None
    return {
        text: str(place + 1 if own is None or is_missing(own[place]) else own[place])
        for text, place in zip(texts, places, strict=True)
    }
