"""A `.txt` file is one document, unless it is a table: Excel saves those under this name too."""

import re
from collections.abc import Iterator

from masm_ray.records.decoding import utf8_chunks
from masm_ray.records.formats import delimited, documents
from masm_ray.records.source import Block, Source, name_key


def read(source: Source) -> Iterator[Block]:
    first_line = next(utf8_chunks(source))[:4096].decode(errors="replace").partition("\n")[0]
    cells = {name_key(cell.strip('" \r')) for cell in re.split("[\t,;]", first_line)}
    if cells.issuperset(map(name_key, source.required)):
        return delimited.read(source)
    return documents.read_text(source)
