"""Finding a pretrained encoder's files, and choosing one for a corpus."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

import pyarrow as pa

from masm_ray.errors import MasmError
from masm_ray.storage.bundle import Bundle

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_WANTED = ["*.json", "*.txt", "*.model", "*.safetensors"]
_OLDER_WEIGHTS = ["*pytorch_model.bin"]
_EXPORTS = ["onnx/*", "openvino/*"]
# The English encoder is no use on other languages, so a small share decides.
_MOST_FOREIGN = 0.05


def default_encoder(*samples: Sequence[str]) -> str:
    """The English encoder, unless any of the samples is partly in another language."""
    from masm_ray.text.language import is_not_english

    verdicts = (is_not_english(texts[:2000]) for texts in samples)
    foreign = any(each.sum() > _MOST_FOREIGN * len(each) for each in verdicts)
    return MULTILINGUAL_ENCODER if foreign else ENGLISH_ENCODER


def fetch_encoder(name: str) -> Path:
    """The folder of a sentence-transformers model. The hub is asked only on first use."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        weights = try_to_load_from_cache(name, "model.safetensors")
        if isinstance(weights, str) and _is_whole(Path(weights).parent):
            return Path(weights).parent
        folder = Path(snapshot_download(name, allow_patterns=_WANTED, ignore_patterns=_EXPORTS))
        if not any(folder.rglob("*.safetensors")):
            snapshot_download(name, allow_patterns=_OLDER_WEIGHTS)
    except (OSError, ValueError) as error:
        raise MasmError(
            f"The encoder {name} is not a folder and could not be downloaded from huggingface.co; "
            "check the name, or copy the model to this machine and give its folder as --encoder."
        ) from error
    return folder


def shown_name(name: str, folder: Path) -> str:
    """A folder's place on this machine is no business of a saved classifier."""
    return folder.resolve().name if folder == Path(name) else name


class EncoderFiles(NamedTuple):
    """What another host needs to open an encoder that this one has."""

    name: str
    files: Bundle

    @classmethod
    def of(cls, name: str) -> Self:
        folder = fetch_encoder(name)
        wanted = _WANTED if any(folder.rglob("*.safetensors")) else _WANTED + _OLDER_WEIGHTS
        files = {}
        for file in folder.rglob("*", recurse_symlinks=True):
            path = file.relative_to(folder).as_posix()
            if file.is_file() and _matches(path, wanted) and not _matches(path, _EXPORTS):
                files[path] = pa.py_buffer(file.read_bytes())
        return cls(shown_name(name, folder), files)


@contextmanager
def unpacked(files: Bundle) -> Iterator[Path]:
    """A temporary folder with these files, for libraries that read only folders."""
    with TemporaryDirectory() as folder:
        for path, content in files.items():
            file = Path(folder, path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        yield Path(folder)


def _matches(path: str, patterns: list[str]) -> bool:
    return any(fnmatch(path, pattern) for pattern in patterns)


def _is_whole(folder: Path) -> bool:
    """Whether an earlier download, perhaps interrupted, left all that the defaults need."""
    needed = ("config.json", "modules.json", "sentence_bert_config.json", "tokenizer.json")
    return all((folder / name).exists() for name in (*needed, "1_Pooling/config.json"))
