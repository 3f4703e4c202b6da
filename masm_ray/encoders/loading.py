"""Opening an encoder: a pretrained one by name, or a saved one by kind."""

from importlib import import_module
from pathlib import Path

from masm_ray.encoders.base import Encoder
from masm_ray.encoders.bert import BertEncoder
from masm_ray.encoders.hub import EncoderFiles, fetch_encoder, shown_name, unpacked

# By name, because importing sentence-transformers takes seconds.
_KINDS = {
    "bert": ("bert", "BertEncoder"),
    "sentence-transformers": ("library", "LibraryEncoder"),
    "words": ("words", "WordEncoder"),
}


def encoder_class(kind: str) -> type[Encoder]:
    module, name = _KINDS[kind]
    found: type[Encoder] = getattr(import_module(f"masm_ray.encoders.{module}"), name)
    return found


def pretrained_encoder(name: str) -> Encoder:
    """Any sentence-transformers model, by hub name or folder."""
    folder = fetch_encoder(name)
    return _opened(shown_name(name, folder), folder)


def encoder_from(sent: EncoderFiles) -> Encoder:
    with unpacked(sent.files) as folder:
        return _opened(sent.name, folder)


def _opened(shown: str, folder: Path) -> Encoder:
    if BertEncoder.can_read(folder):
        return BertEncoder.from_folder(shown, folder)
    from masm_ray.encoders.library import LibraryEncoder

    return LibraryEncoder(shown, folder)
