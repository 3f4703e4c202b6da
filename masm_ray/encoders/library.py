"""Any sentence-transformers model, run by that library."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

import pyarrow as pa
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import batch_to_device
from tokenizers import Tokenizer
from torch import Tensor
from transformers.utils import logging as transformers_logging

from masm_ray.encoders.base import fast_precision
from masm_ray.encoders.hub import unpacked
from masm_ray.encoders.passages import Passage, PassageEncoder, even_spans, has_english_vocabulary
from masm_ray.encoders.prompts import prompt_for, room_after
from masm_ray.errors import MasmError
from masm_ray.storage.bundle import Bundle

_WIDEST_WINDOW = 512
# Special tokens, and pieces that split differently at a passage's edge.
_SPARE_TOKENS = 8
_READING_FILE = "reading.json"


class _Reading(NamedTuple):
    """How texts are read. The defaults are format 1's, which ignored what the model declares."""

    prompt: str = ""
    dimension: int | None = None
    fills_window: bool = False  # whether a text that only just fits stays in one piece


class LibraryEncoder(PassageEncoder):
    kind = "sentence-transformers"

    def __init__(self, name: str, folder: Path, reading: _Reading | None = None) -> None:
        super().__init__()
        self.name = name
        transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            self.network = SentenceTransformer(str(folder), device="cpu", local_files_only=True)
            tokenizer = getattr(self.network.tokenizer, "backend_tokenizer", self.network.tokenizer)
            self._splitter = Tokenizer.from_str(tokenizer.to_str())
        except (OSError, ValueError, AttributeError) as error:
            cause = str(error).splitlines()[0]
            raise MasmError(
                f"{name} is not a usable sentence-transformers model: {cause}"
            ) from error
        self._splitter.no_padding()
        self._splitter.no_truncation()
        self.reads_only_english = has_english_vocabulary(self._splitter)
        self._window = int(min(self.network.max_seq_length or _WIDEST_WINDOW, _WIDEST_WINDOW))
        self._reading = reading or _Reading(
            prompt_for(name, self.network.prompts, self.network.default_prompt_name),
            self.network.truncate_dim,
            fills_window=True,
        )
        self.network.float().eval()
        # As in PackedBert, the tables of tokens and positions are never trained.
        for module in self.network.modules():
            if isinstance(module, torch.nn.Embedding):
                module.requires_grad_(False)
        self.dimension = self.embed(["text"]).shape[1]

    @classmethod
    def from_bundle(cls, name: str, bundle: Bundle) -> Self:
        saved = json.loads(bundle[_READING_FILE].to_pybytes()) if _READING_FILE in bundle else {}
        with unpacked(bundle) as folder:
            return cls(name, folder, _Reading(**saved))

    def to_bundle(self) -> Bundle:
        with TemporaryDirectory() as folder:
            self.network.save(folder, create_model_card=False, safe_serialization=True)
            if self._reading != _Reading():
                Path(folder, _READING_FILE).write_text(json.dumps(self._reading._asdict()))
            files = (file for file in sorted(Path(folder).rglob("*")) if file.is_file())
            return {
                file.relative_to(folder).as_posix(): pa.py_buffer(file.read_bytes())
                for file in files
            }

    def train(self, mode: bool = True) -> Self:
        """Dropout stays off, so that a training step is the same on any worker."""
        return super().train(False)

    def for_inference(self) -> Self:
        super().for_inference()
        # Padding changes the rounding, and on a CPU bfloat16's would let batches change answers.
        if self.device.type == "cuda":
            self._note_precision(fast_precision(self.device))
        return self

    def tokenize(self, texts: Sequence[str]) -> list[list[Passage]]:
        prompted = [self._reading.prompt + text for text in texts]
        encodings = self._splitter.encode_batch(prompted, add_special_tokens=False)
        return [
            self._passages(text, encoding.offsets)
            for text, encoding in zip(texts, encodings, strict=True)
        ]

    def _passages(self, text: str, offsets: list[tuple[int, int]]) -> list[Passage]:
        """`offsets` are those of the prompt and the text together."""
        length = len(offsets) + self._splitter.num_special_tokens_to_add(False)
        if self._reading.fills_window and length <= self._window:
            return [Passage(text, len(offsets) + 2)]
        shift = len(self._reading.prompt)
        starts = [start - shift for start, _ in offsets if start >= shift]
        prompt_tokens = len(offsets) - len(starts)
        room = room_after(prompt_tokens, self._window - _SPARE_TOKENS, self.name)
        spans = even_spans(len(starts), room)
        cuts = [0, *(starts[start] for start, _ in spans[1:]), len(text)]
        return [
            Passage(text[cuts[at] : cuts[at + 1]], prompt_tokens + end - start + 2)
            for at, (start, end) in enumerate(spans)
        ]

    def encode_passages(self, passages: Sequence[Passage]) -> Tensor:
        texts = [passage.content for passage in passages]
        vectors = self._encode(texts, self._precision)
        return self._encode(texts, torch.float32) if self._overflowed(vectors) else vectors

    def _encode(self, texts: list[str], precision: torch.dtype) -> Tensor:
        inputs = self.network.preprocess(texts, prompt=self._reading.prompt or None)
        reduced = precision != torch.float32
        with torch.autocast(self.device.type, precision if reduced else None, reduced):
            outputs: dict[str, Tensor] = self.network(batch_to_device(inputs, self.device))
        return outputs["sentence_embedding"][:, : self._reading.dimension]
