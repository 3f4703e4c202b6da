"""Which language model to ask, and how much."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from masm_ray.errors import MasmError

if TYPE_CHECKING:
    from masm_ray.llm.consultation import Consultation
    from masm_ray.storage import Location

KEY_VARIABLE = "MASM_LLM_API_KEY"
_RANGES = {"labels": (0, 50_000), "invented": (1, 50), "concurrency": (1, 256)}


@dataclass(frozen=True)
class LLM:
    """A model on an OpenAI-compatible server. Any key is read from `MASM_LLM_API_KEY`.

    >>> Classifier.fit(examples, corpus, llm=LLM("http://localhost:8080/v1", "qwen3-32b"))

    Args:
        url: the server's address, up to and including `/v1`.
        model: the name that the server knows the model by.
        about: a line on what the records are, such as "complaints to a housing office".
        labels: how many corpus records it labels. Only this sends the text of records and examples.
        invented: how many records it invents for each class.
        language: the language that it writes in. By default, that of the corpus.
        budget: the most calls that one fit may make, retries included.
        concurrency: the most calls in progress at once.
        timeout: how many seconds to wait for one reply.
        replies: the folder, local or on S3, that keeps replies. By default the user's cache.
    """

    url: str
    model: str
    _: KW_ONLY
    about: str | None = None
    labels: int = 0
    invented: int = 10
    language: str | None = None
    budget: int | None = None
    concurrency: int = 4
    timeout: float = 300
    replies: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        _check_address(self.url)
        if not self.model.strip():
            raise MasmError("The language model's name is empty.")
        for name, (least, most) in _RANGES.items():
            if not least <= getattr(self, name) <= most:
                raise MasmError(f"The language model's {name} must be from {least} to {most:,}.")
        if not self.timeout > 0 or (self.budget or 0) < 0:
            raise MasmError("The language model's timeout must be over 0, its budget 0 or more.")

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def replies_folder(self) -> Location:
        from masm_ray.storage import Location

        cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        return Location.of(self.replies or f"{cache}/masm-ray/llm-replies")

    @property
    def what_is_sent(self) -> str:
        if self.labels:
            return f"the text of up to {self.labels:,} corpus records and of some examples"
        return "the names and descriptions of the classes"

    @property
    def what_it_teaches(self) -> list[object]:
        """The settings that a classifier depends on. The same model may move to another host."""
        return [self.model, self.about, self.labels, self.invented, self.language]

    @contextmanager
    def consult(
        self, report: Callable[[str], None], second_opinions: bool = False
    ) -> Iterator[Consultation]:
        """Connect for one job. `report` gets its progress, and its cost even if it fails.

        A job of `second_opinions` sends records until the budget is spent, which is then no error.
        """
        from masm_ray.llm.client import Client
        from masm_ray.llm.consultation import Consultation

        with Client(self, report, may_stop_short=second_opinions) as client:
            sent = "the text of the most doubtful records" if second_opinions else self.what_is_sent
            yield Consultation(self, client, report, sent)


def _check_address(url: str) -> None:
    """Messages show the address, so it must hold no secret. Nor do these messages quote it."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable() or " " in url:
        raise MasmError("The language model's address must be like http://localhost:8080/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise MasmError(
            "The language model's address must have no user name, password or query. Put the key "
            f"in {KEY_VARIABLE}."
        )
