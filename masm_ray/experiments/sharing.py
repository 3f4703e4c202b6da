"""The work that runs on one data set have in common, which a process does only once."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from masm_ray.encoders.base import Encoder
from masm_ray.encoders.hub import ENGLISH_ENCODER, default_encoder
from masm_ray.encoders.loading import pretrained_encoder
from masm_ray.encoders.word_vectors import WordVectors, word_vectors
from masm_ray.episodes.labelled import LabelledTexts
from masm_ray.model import Model
from masm_ray.records import Columns
from masm_ray.storage import Location
from masm_ray.storage.bundle import Bundle
from masm_ray.text.class_names import describe_class
from masm_ray.training.preparation import Preparation
from masm_ray.training.preprocessing import Preprocessor

# Of the sample of texts, their variants, their own word vectors and the test episodes.
SHARED_SEED = 0


@dataclass(frozen=True)
class DataSet:
    records: Location
    splits: Location
    own_vectors: Location | None


class OpenSet:
    """A data set's texts, and what was made from them. A process holds one set at a time."""

    _latest: tuple[Hashable, OpenSet] | None = None

    def __init__(self, data: DataSet) -> None:
        self.data = data
        self.texts = LabelledTexts.read(
            data.records, data.splits, Columns(), SHARED_SEED, lambda _: None
        )
        self.sentence_encoder = default_encoder(self.texts.spread_sample())
        self._made: dict[Hashable, Any] = {}

    @classmethod
    def of(cls, data: DataSet, version: Hashable) -> OpenSet:
        """`version` must change with the content of the set's files."""
        if cls._latest is None or cls._latest[0] != (data, version):
            cls._latest = None  # so that two sets are never in memory together
            cls._latest = (data, version), cls(data)
        return cls._latest[1]

    def once[Made](self, key: Hashable, make: Callable[[], Made]) -> Made:
        if key not in self._made:
            self._made[key] = make()
        made: Made = self._made[key]
        return made

    def word_vectors(self, english: str | None) -> str | None:
        """The file to read them from. None has them trained on the texts."""
        if self.data.own_vectors:
            return str(self.data.own_vectors)
        return english if self.sentence_encoder == ENGLISH_ENCODER else None

    def frozen_encoder(self, name: str) -> Encoder:
        return self.once(name, lambda: FrozenEncoder(pretrained_encoder(name)))


class SharedPreparation(Preparation):
    """Takes from the open set whatever an earlier run prepared. Results never depend on that."""

    def __init__(self, opened: OpenSet, **options: Any) -> None:
        super().__init__(opened.texts, splits=opened.data.splits, **options)
        self._opened = opened
        self._vocabulary: Hashable = self.plan.encoder

    def _untrained(self, names: Sequence[str]) -> Model:
        frozen = self.plan.config.learning_rate == 0
        open_encoder = self._opened.frozen_encoder if frozen else pretrained_encoder
        model = self.plan.build_model(self._data.texts, names, self._word_vectors, open_encoder)
        if model.encoder.kind == "words":
            tokens: dict[str, Any] = self._opened.once(("tokens", self._vocabulary), dict)
            model.encoder.tokenize = _remembering(model.encoder.tokenize, tokens)  # type: ignore[method-assign, assignment]
        else:
            self._vocabulary = self.plan.encoder, frozen
        return model

    def _word_vectors(
        self, source: str | None, texts: Sequence[str], names: Sequence[str], min_count: int, _: int
    ) -> WordVectors:
        if source is None:  # training them is slow, and could teach them nothing of rare synonyms
            names = list(map(describe_class, self._data.classes))
        self._vocabulary = source, tuple(names), min_count
        return self._opened.once(
            self._vocabulary, lambda: word_vectors(source, texts, names, min_count, SHARED_SEED)
        )

    def _preprocessor(self, encoder: Encoder) -> Preprocessor:
        return replace(super()._preprocessor(encoder), seed=SHARED_SEED)

    def _once[Made](self, step: str, make: Callable[[], Made], *settings: Hashable) -> Made:
        key = step, self._vocabulary, tuple(self.split.train.classes), settings
        return self._opened.once(key, make)


class FrozenEncoder(Encoder):
    """A pretrained encoder that reads a text when it is first needed, and never again."""

    kind = "frozen"

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.name, self.dimension = encoder.name, encoder.dimension
        self._embed = _remembering(encoder.for_inference().embed, {})
        self.place = torch.nn.Parameter(torch.empty(0), requires_grad=False)  # gives it a device

    def tokenize(self, texts: Sequence[str]) -> list[str]:
        return list(texts)

    def forward(self, tokens: Sequence[str]) -> Tensor:
        return torch.stack(self._embed(tokens)).to(self.device)

    def to_bundle(self) -> Bundle:
        raise TypeError("A grid saves no models.")

    @classmethod
    def from_bundle(cls, name: str, bundle: Bundle) -> Self:
        raise TypeError("A grid saves no models.")


def _remembering(
    convert: Callable[[list[str]], Any], known: dict[str, Any]
) -> Callable[[Sequence[str]], list[Any]]:
    def remembering(texts: Sequence[str]) -> list[Any]:
        new = [text for text in dict.fromkeys(texts) if text not in known]
        known.update(zip(new, convert(new), strict=True))
        return [known[text] for text in texts]

    return remembering
