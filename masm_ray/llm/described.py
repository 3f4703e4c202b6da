"""The files of `masm describe`, which a person can edit and give to `masm fit`."""

from collections.abc import Callable

import pyarrow as pa

from masm_ray.classifier.examples import ExampleSet
from masm_ray.errors import MasmError
from masm_ray.llm.prompts import prompt_to_paste
from masm_ray.llm.settings import LLM
from masm_ray.records import Origin, open_result_file
from masm_ray.records.origin import LABELLED_BY
from masm_ray.storage import Location

_Row = tuple[str | None, ...]


def write_files(
    classes: ExampleSet,
    folder: Location,
    llm: LLM,
    language: str | None,
    report: Callable[[str], None],
) -> tuple[Location, Location]:
    """Where the descriptions and the invented records are."""
    descriptions, invented = folder / "descriptions.csv", folder / "invented.csv"
    for file in (descriptions, invented):
        if file.exists():
            raise MasmError(f"{file} exists, and may have been edited: choose another folder.")
    names = classes.described_names
    with llm.consult(report) as consultant:
        written = consultant.write(names, list(names), language)
    classes_rows, record_rows = list[_Row](), list[_Row]()
    for name, own in names.items():
        description, records = written.get(name, (None, []))
        classes_rows += [(name, own, None)] if own or not description else []
        classes_rows += [(name, description, Origin.INVENTED)] if description else []
        # A row with no text only names its class.
        record_rows += [(text, name, Origin.INVENTED) for text in records or [""]]
    _write(descriptions, ("label", "description", LABELLED_BY), classes_rows)
    _write(invented, ("text", "label", LABELLED_BY), record_rows)
    return descriptions, invented


def write_prompt(
    classes: ExampleSet,
    folder: Location,
    about: str | None,
    language: str | None,
    count: int | None,
) -> Location:
    count, file = count or LLM.invented, folder / "prompt.txt"
    file.write_bytes(prompt_to_paste(classes.described_names, about, language, count).encode())
    return file


def _write(where: Location, names: tuple[str, ...], rows: list[_Row]) -> None:
    columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
    with open_result_file(where) as file:
        file.write(pa.table(columns, names=names))
