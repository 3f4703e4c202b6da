"""A model knows no classes: it is an encoder and a method."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Lock
from typing import TYPE_CHECKING, Any, Self, cast
from weakref import WeakValueDictionary

import pyarrow as pa
from safetensors.torch import load, save
from torch import nn

from masm_ray.encoders.base import Encoder
from masm_ray.encoders.hub import ENGLISH_ENCODER, default_encoder
from masm_ray.encoders.loading import encoder_class, pretrained_encoder
from masm_ray.episodes.task import Encoded, Words
from masm_ray.errors import MasmError
from masm_ray.methods import DEFAULT_METHOD, current_name, method_class
from masm_ray.storage.bundle import (
    Bundle,
    bundle_version,
    load_bundle,
    nested,
    save_bundle,
    unnested,
)
from masm_ray.storage.search import Pattern

if TYPE_CHECKING:
    from masm_ray.encoders.words import WordEncoder

# In format 2 an encoder may have a prompt or shortened vectors, which older releases would ignore.
# In format 3 `masm` and `meta-sn` have other weights.
FORMAT_VERSION = 3
_ENCODER = "encoder/"
_SHARED: WeakValueDictionary[str, Model] = WeakValueDictionary()
_SHARING = Lock()


class Model(nn.Module):
    def __init__(self, encoder: Encoder, method: str = DEFAULT_METHOD, **options: Any) -> None:
        super().__init__()
        self.encoder = encoder
        self.method = method_class(method).for_encoder(encoder, **options)
        if self.method.reads_words and not encoder.averages_words:
            raise MasmError(f"{method} attends to word vectors, so its encoder must be mean.")
        self.method_name = method
        self.trained_on: list[str] = []  # class names, so that evaluation can tell unseen ones
        self._options = options
        self._files: Bundle | None = None
        self._files_version: str | None = None

    @classmethod
    def pretrained(cls, encoder: str) -> Self:
        """A sentence-transformers model, by hub name or folder, under the default method."""
        return cls(pretrained_encoder(encoder))

    @classmethod
    def chosen(
        cls,
        model: Model | Pattern | None,
        encoder: str | None,
        announce: Callable[[str], None],
        *samples: Sequence[str],
        open_encoder: Callable[[str], Encoder] = pretrained_encoder,
    ) -> Model:
        """The model given; else the encoder given, or the default one for these texts."""
        cls.check_choice(model, encoder)
        if model is not None:
            opened = model if isinstance(model, Model) else cls.load(model)
            announce(f"Using the {opened.method_name} model, on {opened.encoder.name}")
            return opened.for_inference()
        if encoder is None:
            encoder = default_encoder(*samples)
            kind = "English" if encoder == ENGLISH_ENCODER else "multilingual"
            announce(f"Using the {kind} encoder {encoder}")
        else:
            announce(f"Using the encoder {encoder}")
        return cls(open_encoder(encoder)).for_inference()

    @staticmethod
    def check_choice(model: Model | Pattern | None, encoder: str | None) -> None:
        if model is not None and encoder is not None:
            raise MasmError("A model has its own encoder, so give a model or an encoder, not both.")

    @classmethod
    def shared(cls, bundle: Bundle) -> Model:
        """The process's one model for inference with these files. It must not be changed."""
        version = bundle_version(bundle)
        with _SHARING:
            if (model := _SHARED.get(version)) is None:
                model = _SHARED[version] = cls.from_bundle(bundle).for_inference()
                model._files, model._files_version = bundle, version
        return model

    def for_inference(self) -> Self:
        self.encoder.for_inference()
        self.method.cpu().eval().requires_grad_(False)
        return self

    def words_of(self, tokens: Sequence[Any]) -> Words | None:
        return (
            Words.of(tokens, cast("WordEncoder", self.encoder)) if self.method.reads_words else None
        )

    def with_words(self, records: Encoded) -> Encoded:
        """The records as the method needs them."""
        if not self.method.reads_words:
            return records
        return replace(
            records, words=self.words_of(self.encoder.tokenize(records.texts.to_pylist()))
        )

    def has_encoder_of(self, bundle: Bundle) -> bool:
        """Whether the model with these files encodes texts as this one does."""
        return unnested(_ENCODER, bundle) == unnested(_ENCODER, self.to_bundle())

    @property
    def version(self) -> str:
        return self._files_version or bundle_version(self.to_bundle())

    def to_bundle(self) -> Bundle:
        if self._files is not None:
            return self._files
        settings = {
            "encoder": {"kind": self.encoder.kind, "name": self.encoder.name},
            "method": {"name": self.method_name, "options": self._options},
            "trained_on": self.trained_on,
        }
        return {
            "settings.json": pa.py_buffer(json.dumps(settings, indent=2).encode()),
            "method.safetensors": pa.py_buffer(save(self.method.state_dict())),
            **nested(_ENCODER, self.encoder.to_bundle()),
        }

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        settings = json.loads(bundle["settings.json"].to_pybytes())
        kind, name = settings["encoder"]["kind"], settings["encoder"]["name"]
        encoder = encoder_class(kind).from_bundle(name, unnested(_ENCODER, bundle))
        options = settings["method"]["options"]
        options.pop("telling_terms", None)  # 0.1.0 saved this switch, for a step that has gone
        weights = load(bundle["method.safetensors"].to_pybytes())
        model = cls(encoder, current_name(settings["method"]["name"], weights), **options)
        model.method.load_state_dict(weights)
        model.trained_on = settings["trained_on"]
        return model

    def save(self, where: Pattern) -> None:
        save_bundle(self.to_bundle(), where, "model", FORMAT_VERSION)

    @classmethod
    def load(cls, where: Pattern) -> Self:
        return cls.from_bundle(cls.files_in(where))

    @staticmethod
    def files_in(where: Pattern) -> Bundle:
        return load_bundle(where, "model", FORMAT_VERSION)[0]
