"""Which columns of a user's file to read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Columns:
    """Unset names mean `id`, `text` and `label`. Case and outer spaces do not matter.

    Several text columns are joined by a newline. `meta.accusation` names a nested field.
    `encoding` is for text files whose encoding is detected wrongly.
    """

    id: str | None = None
    text: tuple[str, ...] = ()
    label: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        names = (self.text,) if isinstance(self.text, str) else tuple(self.text or ())
        object.__setattr__(self, "text", names)
