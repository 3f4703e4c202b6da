"""A sheet of records for a person to label."""

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.records.columns import Columns
from masm_ray.records.corpus import ids_of_texts
from masm_ray.records.label_cells import as_cell
from masm_ray.records.results import is_result_file, open_result_file
from masm_ray.storage import Location, Pattern

# When a sheet is read back as examples, it is recognised by this column.
SUGGESTION = "suggested_label"


def check_new_sheet(out: Pattern) -> None:
    location = Location.of(out)
    if not is_result_file(location):
        raise MasmError(f"{location} must end in .xlsx, .csv, .jsonl or .parquet.")
    if location.exists():
        raise MasmError(f"{location} exists, and may have been filled in: choose another name.")
    location.parent.remove_abandoned_drafts()


def write_sheet(
    out: Pattern, texts: list[str], answers: pa.Table, records: Pattern, columns: Columns
) -> None:
    """`label` is left blank, so that no guess is taken for a person's answer."""
    ids = ids_of_texts(records, columns, texts)
    sheet = {
        "id": pa.array(map(ids.get, texts), pa.string()),
        "text": pa.array(texts, pa.string()),
        "label": pa.nulls(len(texts), pa.string()),
        **_suggestions(answers),
    }
    with open_result_file(out) as file:
        file.write(pa.table(sheet))


def _suggestions(answers: pa.Table) -> dict[str, pa.Array]:
    """The runner-up is the best of the ranked classes that is not suggested."""
    if "labels" not in answers.column_names:
        return {SUGGESTION: answers["label"], "runner_up": answers["label_2"]}
    ranks = [name for name in answers.column_names if name.removeprefix("label_").isdigit()]
    cells, runners_up = [], []
    for row in answers.select(["labels", *ranks]).to_pylist():
        labels = row["labels"] or []
        cells.append(as_cell(labels) or None)
        runners_up.append(next((row[name] for name in ranks if row[name] not in labels), None))
    return {
        SUGGESTION: pa.array(cells, pa.string()),
        "runner_up": pa.array(runners_up, pa.string()),
    }
