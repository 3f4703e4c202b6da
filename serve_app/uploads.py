"""Files from the page, read by the same code as files on the command line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.bulk import BulkJob
from masm_ray.bulk.summary import Summary
from masm_ray.classifier import Classifier
from masm_ray.classifier.inputs import read_example_set
from masm_ray.effort import Effort
from masm_ray.errors import MasmError
from masm_ray.notices import notices_sent_to
from masm_ray.records import Columns, find_record_files, open_result_file, read_records
from masm_ray.records.examples import labelled_rows
from masm_ray.records.formats import FORMAT_NAMES, FORMATS
from masm_ray.records.preview import Preview, preview
from masm_ray.records.writers import arrow
from masm_ray.results.schema import RESULT_SCHEMA, added_fields
from masm_ray.storage import Pattern
from masm_ray.storage.drafts import scratch_folder
from serve_app.desk import Desk
from serve_app.limits import MAX_EXAMPLES, MAX_UPLOADED_CHARACTERS, MAX_UPLOADED_RECORDS
from serve_app.schemas import NewClassifier

_MOST_TO_REVIEW, _CORPUS_TEXTS, _RETURNED_CHARACTERS = 500, 10_000, 4_000_000


class Upload(NamedTuple):
    """Reading it adds to `notices`."""

    name: str
    content: bytes
    columns: Columns
    notices: list[str]

    def read_as(self, fitted: Columns) -> Upload:
        """Where it names no column, with those that a classifier was fitted on."""
        return self._replace(columns=self.columns.or_else(fitted))


class Classified(NamedTuple):
    """The file to download, its answers, its doubtful texts, and a corpus for a refit."""

    file: bytes
    rows: list[dict[str, Any]]
    doubtful: list[str]
    corpus: list[str]


def examples_in(upload: Upload, multi_label: bool | None) -> NewClassifier:
    with _saved(upload) as path:
        rows = labelled_rows(path, upload.columns, multi_label=bool(multi_label))
        _check_size(((1, len(row.text or "")) for row in rows), MAX_EXAMPLES)
        return NewClassifier.of(read_example_set(path, None, upload.columns, multi_label), [])


def preview_of(upload: Upload) -> Preview:
    with _saved(upload) as path:
        return preview(find_record_files(path)[0], upload.columns)


def keep_upload(upload: Upload, classifier: Classifier, effort: Effort, desk: Desk) -> Summary:
    """The file becomes an inbox, and is classified into a results folder."""
    with _saved(upload) as path:
        _checked_texts(path, upload.columns)
        # It has been read once already, so the run's notices would say nothing new.
        with desk.folders.adding(desk.folder), notices_sent_to(lambda _: None):
            (file := desk.folders.inbox(desk.folder) / path.name).write_bytes(upload.content)
            return _job(file, desk.results, upload.columns, effort).run(classifier)


def classify_upload(
    upload: Upload, classifier: Classifier, effort: Effort, ending: str
) -> Classified:
    with _saved(upload) as path:
        texts = _checked_texts(path, upload.columns)
        raw, download = (path.parent.with_name(f"results{end}") for end in (arrow.SUFFIX, ending))
        _job(path, raw, upload.columns, effort).run(classifier)
        results = pa.ipc.open_stream(raw.read_bytes()).read_all()
        place = results.schema.get_field_index("source_file")
        results = results.set_column(place, "source_file", [[path.name] * len(results)])
        with open_result_file(download) as output:
            output.write(results)
        stored = [field.name for field in (*RESULT_SCHEMA, *added_fields(classifier))]
        rows = results.select(stored).to_pylist()
        answered = [(row | {"text": text}) for row, text in zip(rows, texts, strict=True)]
        unsure = (row for row in answered if row["status"] in ("review", "unknown"))
        doubtful = [row["text"] for row in sorted(unsure, key=lambda row: row["confidence"])]
        return Classified(
            download.read_bytes(),
            answered,
            _first(doubtful, _MOST_TO_REVIEW),
            _first(sorted(set(filter(None, texts)), key=hash), _CORPUS_TEXTS),
        )


def _job(records: Pattern, out: Pattern, columns: Columns, effort: Effort) -> BulkJob:
    return BulkJob(records, out, columns=columns, effort=effort, max_rejected=1, use_ray=False)


def _checked_texts(path: Path, columns: Columns) -> list[str | None]:
    (file,), texts = find_record_files(path), list[str | None]()

    def sizes() -> Iterator[tuple[int, int]]:
        for block in read_records(file, columns):
            texts.extend(block["text"].to_pylist())
            yield len(block), pc.sum(pc.utf8_length(block["text"])).as_py() or 0

    _check_size(sizes(), MAX_UPLOADED_RECORDS)
    return texts


@contextmanager
def _saved(upload: Upload) -> Iterator[Path]:
    """Under a plain form of its name. Messages then name the file, and no folder of ours."""
    name = "".join(c for c in PureWindowsPath(upload.name).name if c.isalnum() or c in " .-_")[-60:]
    if not name.lower().endswith(tuple(FORMATS)):
        raise MasmError(f"The file's name must end in one of {FORMAT_NAMES}.")
    with scratch_folder() as folder:
        path = Path(folder, "in", name)
        path.parent.mkdir()
        path.write_bytes(upload.content)
        notices: list[str] = []
        try:
            with notices_sent_to(notices.append):
                yield path
        except MasmError as error:
            raise MasmError(str(error).replace(f"{path.parent}/", "")) from None
        upload.notices.extend(n.replace(f"{path.parent}/", "") for n in dict.fromkeys(notices))


def _check_size(sizes: Iterator[tuple[int, int]], most_records: int) -> None:
    records = characters = 0
    for count, length in sizes:
        records, characters = records + count, characters + length
        if records > most_records or characters > MAX_UPLOADED_CHARACTERS:
            raise MasmError(
                f"An upload may have {most_records:,} records and {MAX_UPLOADED_CHARACTERS:,} "
                "characters: use the masm command for more."
            )


def _first(texts: list[str], most: int) -> list[str]:
    kept, characters = list[str](), 0
    for text in dict.fromkeys(texts):
        if len(kept) == most or (characters := characters + len(text)) > _RETURNED_CHARACTERS:
            break
        kept.append(text)
    return kept
