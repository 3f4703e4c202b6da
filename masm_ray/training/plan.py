"""What to train and how: an encoder, a method, and the settings of each."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import torch

from masm_ray.encoders.base import Encoder
from masm_ray.encoders.hub import default_encoder
from masm_ray.encoders.loading import pretrained_encoder
from masm_ray.encoders.word_networks import NETWORKS
from masm_ray.encoders.word_vectors import WordVectors, word_vectors
from masm_ray.encoders.words import WordEncoder
from masm_ray.episodes.shape import Shape
from masm_ray.errors import MasmError
from masm_ray.methods import method_class
from masm_ray.model import Model


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """The defaults fine-tune a sentence transformer. docs/train.md explains each."""

    ways: int = 10
    shots: int = 1
    queries: int = 1
    episodes_per_step: int = 4
    max_steps: int = 120
    max_seconds: int = 0  # no limit
    learning_rate: float = 5e-5
    head_learning_rate: float = 1e-3
    warm_up_steps: int = 10
    try_halfway: bool = True
    validate_every: int = 30
    validation_episodes: int = 300
    patience: int = 3
    window_bytes: int = 320
    min_count: int = 5
    synonym_replacement: bool = False
    hard_episodes: bool = False


_WORD_VECTOR_DEFAULTS = TrainConfig(
    ways=5,
    queries=10,
    episodes_per_step=8,
    max_steps=2_000,
    try_halfway=False,
    validate_every=50,
    patience=10,
    window_bytes=1_500,
)
_MAX_EPOCHS = 12
_MAY_BE_ZERO = {
    "max_steps",
    "max_seconds",
    "learning_rate",
    "position_scale",
    "example_weight",
    "dropout",
}
# These decide only when a run stops, so a resumed run may change them.
_STOPPING_SETTINGS = {"max_steps", "max_seconds", "patience"}


@dataclass(frozen=True)
class Plan:
    """`encoder` names a word network or a sentence transformer."""

    method: str
    encoder: str
    vectors: str | None
    seed: int
    config: TrainConfig
    method_options: dict[str, Any]
    network_options: dict[str, Any]

    @classmethod
    def of(
        cls,
        method: str,
        encoder: str,
        vectors: str | None = None,
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> Self:
        """Hand each setting to the config, the method or the word network, whichever has it."""
        on_words = encoder in NETWORKS
        if vectors and not on_words:
            raise MasmError(
                f"Word vectors go with the encoders {', '.join(NETWORKS)}, not with {encoder}."
            )
        config = TrainConfig()
        if on_words:
            config = replace(_WORD_VECTOR_DEFAULTS, learning_rate=NETWORKS[encoder].learning_rate)
        owners = [
            asdict(config),
            _keyword_defaults(method_class(method)),
            _keyword_defaults(NETWORKS[encoder]) if on_words else {},
        ]
        known = {name: default for owner in owners for name, default in owner.items()}
        given = {name: _checked(name, value, known) for name, value in (settings or {}).items()}
        chosen = dict(method_class(method).default_settings) | given
        for_config, *options = ({k: chosen.get(k, v) for k, v in each.items()} for each in owners)
        return cls(method, encoder, vectors, seed, replace(config, **for_config), *options)

    def shortened_for(self, shape: Shape, texts: int) -> Self:
        """Lower `max_steps` for a transformer, which would overfit a small data set."""
        if self.encoder in NETWORKS:
            return self
        config = self.config
        texts_per_step = config.episodes_per_step * shape.ways * shape.texts_per_class
        enough = max(2 * config.warm_up_steps, _MAX_EPOCHS * texts // texts_per_step)
        return replace(self, config=replace(config, max_steps=min(config.max_steps, enough)))

    def build_model(
        self,
        texts: Sequence[str],
        names: Sequence[str],
        find_vectors: Callable[..., WordVectors] = word_vectors,
        open_encoder: Callable[[str], Encoder] = pretrained_encoder,
    ) -> Model:
        """The untrained model. A word encoder takes its vocabulary from the texts and names."""
        with torch.random.fork_rng([]):
            torch.manual_seed(self.seed)
            if self.encoder not in NETWORKS:
                return Model(open_encoder(self.encoder), self.method, **self.method_options)
            vectors = find_vectors(self.vectors, texts, names, self.config.min_count, self.seed)
            source = self.vectors.rpartition("/")[2] if self.vectors else "its own fastText vectors"
            name = f"{self.encoder} over {source}"
            encoder = WordEncoder(name, vectors, self.encoder, **self.network_options)
            return Model(encoder, self.method, **self.method_options)

    def fingerprint(self) -> dict[str, Any]:
        """The settings that a resumed run must share with the run that it continues."""
        settings = asdict(self.config) | self.method_options | self.network_options
        fixed = {name: value for name, value in settings.items() if name not in _STOPPING_SETTINGS}
        return {"method": self.method, "seed": self.seed} | fixed


def encoder_for(method: str, vectors: str | None, *samples: Sequence[str]) -> str:
    """The encoder to use when the user names none."""
    return method_class(method).default_encoder or (
        "attention" if vectors else default_encoder(*samples)
    )


def _keyword_defaults(constructor: type) -> dict[str, Any]:
    parameters = inspect.signature(constructor).parameters.values()
    return {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}


def _checked(name: str, value: Any, known: Mapping[str, Any]) -> Any:
    if name not in known:
        raise MasmError(
            f"This method and encoder have no setting {name}; they have {', '.join(sorted(known))}."
        )
    kind = type(known[name])
    if kind is bool:
        if not isinstance(value, bool):
            raise MasmError(f"The setting {name} must be true or false, not {value}.")
        return value
    least = 2 if name == "ways" else 0 if name in _MAY_BE_ZERO else math.ulp(0)
    most = 1 if name == "dropout" else math.inf
    if type(value) not in (kind, int) or not least <= value < most:
        number = "a whole number" if kind is int else "a number"
        bound = f"of at least {least}" if isinstance(least, int) else "above 0"
        below = " and below 1" if most == 1 else ""
        raise MasmError(f"The setting {name} must be {number} {bound}{below}, not {value}.")
    return kind(value)
