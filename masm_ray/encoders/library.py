"""Any sentence-transformers model, run by that library."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import pyarrow as pa
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import batch_to_device
from tokenizers import Tokenizer
from torch import Tensor
from transformers.utils import logging as transformers_logging

from masm_ray.encoders.base import fast_precision
from masm_ray.encoders.passages import Passage, PassageEncoder, even_spans, has_english_vocabulary
from masm_ray.errors import MasmError
from masm_ray.storage.bundle import Bundle

_WIDEST_WINDOW = 512
# Special tokens, and pieces that split differently at a passage's edge.
_SPARE_TOKENS = 8


class LibraryEncoder(PassageEncoder):
    kind = "sentence-transformers"

    def __init__(self, name: str, folder: Path) -> None:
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
        self._precision = torch.float32
        self.network.float().eval()
        # As in PackedBert, the tables of tokens and positions are never trained.
        for module in self.network.modules():
            if isinstance(module, torch.nn.Embedding):
                module.requires_grad_(False)
        self.dimension = self.embed(["text"]).shape[1]

    @classmethod
    def from_bundle(cls, name: str, bundle: Bundle) -> Self:
        with TemporaryDirectory() as folder:
            for path, content in bundle.items():
                file = Path(folder, path)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
            return cls(name, Path(folder))

    def to_bundle(self) -> Bundle:
        with TemporaryDirectory() as folder:
            self.network.save(folder, create_model_card=False, safe_serialization=True)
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
            self._precision = fast_precision(self.device)
        self._note_precision(self._precision)
        return self

    def tokenize(self, texts: Sequence[str]) -> list[list[Passage]]:
        encodings = self._splitter.encode_batch(list(texts), add_special_tokens=False)
        return [
            self._passages(text, encoding.offsets)
            for text, encoding in zip(texts, encodings, strict=True)
        ]

    def _passages(self, text: str, offsets: list[tuple[int, int]]) -> list[Passage]:
        spans = even_spans(len(offsets), self._window - _SPARE_TOKENS)
        cuts = [0, *(offsets[start][0] for start, _ in spans[1:]), len(text)]
        return [
            Passage(text[cuts[at] : cuts[at + 1]], end - start + 2)
            for at, (start, end) in enumerate(spans)
        ]

    def encode_passages(self, passages: Sequence[Passage]) -> Tensor:
        inputs = self.network.preprocess([passage.content for passage in passages])
        reduced = self._precision != torch.float32
        with torch.autocast(self.device.type, self._precision if reduced else None, reduced):
            vectors: Tensor = self.network(batch_to_device(inputs, self.device))[
                "sentence_embedding"
            ]
        return vectors
