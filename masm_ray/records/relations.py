"""Relation classification data. Marker words are put around the two entities in each text."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from masm_ray.errors import MasmError
from masm_ray.notices import divert_notices
from masm_ray.records.cells import is_list
from masm_ray.records.compression import unpacked_name
from masm_ray.records.decoding import utf8_chunks
from masm_ray.records.reader import column_of
from masm_ray.records.source import Block, Source

# Character offsets, or Bao et al.'s first and last token.
_OFFSETS, _TOKENS = ("head.start", "head.end", "tail.start", "tail.end"), ("head", "tail")
POSITIONS = _OFFSETS + _TOKENS
# Common words, so that every set of word vectors has them.
_MARKERS = ("[subject] ", " [end]", "[object] ", " [end]")
_FEWREL_OPENING = re.compile(rb'\s*\{\s*"[^"]+"\s*:\s*\[\s*\{\s*"(tokens|h|t)"\s*:\s*\[')
_MAX_FEWREL_BYTES = 256 * 2**20


def with_entity_markers(texts: list[str | None], block: Block, source: Source) -> list[str | None]:
    offsets = zip(*(column_of(block, source, name).to_pylist() for name in _OFFSETS), strict=True)
    spans = [column_of(block, source, name) for name in _TOKENS]
    heads, tails = (span.to_pylist() if is_list(span) else [None] * len(texts) for span in spans)
    marked = []
    for line, text, bounds, head, tail in zip(
        block.lines, texts, offsets, heads, tails, strict=True
    ):
        try:
            if text and head and tail:
                text = _marked_tokens(text.split("\n"), head, tail)
            elif text and None not in bounds:
                text = _marked(text, list(map(int, bounds)))
        except ValueError, IndexError, TypeError:
            raise MasmError(
                f"Line {line} of {source} has a head or tail outside its text."
            ) from None
        marked.append(text)
    return marked


def is_fewrel(source: Source) -> bool:
    """FewRel's own files are one object, with a list of sentences for each relation."""
    is_json = unpacked_name(source.file.location.name).lower().endswith(".json")
    return is_json and bool(_FEWREL_OPENING.match(next(divert_notices(utf8_chunks(source)))))


def read_fewrel(source: Source) -> Iterator[tuple[str, str]]:
    """Each marked sentence, and its relation."""
    content = bytearray()
    for chunk in utf8_chunks(source):
        content += chunk
        if len(content) > _MAX_FEWREL_BYTES:
            raise MasmError(f"{source} is over the limit of 256 MiB for a file in FewRel's form.")
    try:
        for relation, sentences in json.loads(content).items():
            for each in sentences:
                yield _marked_tokens(each["tokens"], each["h"][2][0], each["t"][2][0]), relation
    except ValueError, LookupError, TypeError, RecursionError:
        raise MasmError(
            f"{source} starts like a FewRel file, but is not valid JSON with tokens, h and t."
        ) from None


def _marked_tokens(tokens: list[str], *spans: Sequence[int | str]) -> str:
    starts = [0, *accumulate(len(token) + 1 for token in tokens)]
    bounds = [at for span in spans for at in (starts[int(span[0])], starts[int(span[-1]) + 1] - 1)]
    return _marked(" ".join(tokens), bounds)


def _marked(text: str, bounds: list[int]) -> str:
    if not all(0 <= offset <= len(text) for offset in bounds):
        raise ValueError
    for offset, marker in sorted(zip(bounds, _MARKERS, strict=True), reverse=True):
        text = text[:offset] + marker + text[offset:]
    return text
