"""Which columns of a user's file to read."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Columns:
    """Unset names mean `id`, `text` and `label`. Case and outer spaces do not matter.

    Several text columns are joined by a newline. `meta.accusation` names a nested field.
    `encoding` is for text files whose encoding is detected wrongly. A file may lack the names that
    are also in `optional`, and its column of the default name is read instead.
    """

    id: str | None = None
    text: tuple[str, ...] = ()
    label: str | None = None
    encoding: str | None = None
    optional: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        names = (self.text,) if isinstance(self.text, str) else tuple(self.text or ())
        object.__setattr__(self, "text", names)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in (self.id, *self.text, self.label) if name)

    def where_present(self) -> Self:
        """For files that need not all have the same header, such as examples and their corpus."""
        return replace(self, optional=self.names)

    def or_else(self, fitted: "Columns") -> Self:
        """With a classifier's own names where none is given."""
        both = replace(
            self,
            id=self.id or fitted.id,
            text=self.text or fitted.text,
            label=self.label or fitted.label,
        )
        inherited = (name for name in both.names if name not in self.names)
        return replace(both, optional=(*self.optional, *inherited))

    def without(self, name: str) -> Self:
        """With the default in place of this name."""
        return replace(
            self,
            id=None if self.id == name else self.id,
            text=() if name in self.text else self.text,
            label=None if self.label == name else self.label,
        )
