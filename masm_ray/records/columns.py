"""Which columns of a user's file to read."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Columns:
    """Unset names mean `id`, `text` and `label`. Case and outer spaces do not matter.

    Several text columns are joined by a newline. `meta.accusation` names a nested field.
    `encoding` is for text files whose encoding is detected wrongly. A file may lack the names that
    are also in `optional`, and its column of the default name is read instead. `parent`, by default
    `parent`, holds the part of a hierarchy that a record is already known to be under.
    """

    id: str | None = None
    text: tuple[str, ...] = ()
    label: str | None = None
    encoding: str | None = None
    optional: tuple[str, ...] = ()
    parent: str | None = None

    def __post_init__(self) -> None:
        names = (self.text,) if isinstance(self.text, str) else tuple(self.text or ())
        object.__setattr__(self, "text", names)

    @property
    def id_name(self) -> str:
        return self.id or "id"

    @property
    def text_names(self) -> tuple[str, ...]:
        return self.text or ("text",)

    @property
    def label_name(self) -> str:
        return self.label or "label"

    @property
    def parent_name(self) -> str:
        return self.parent or "parent"

    @property
    def names(self) -> tuple[str, ...]:
        """The names that were given, without the defaults. `parent` is never optional."""
        return tuple(name for name in (self.id, *self.text, self.label) if name)

    def where_present(self) -> Self:
        """Make every name optional, for files whose headers may differ from each other."""
        return replace(self, optional=self.names)

    def or_else(self, fitted: Columns) -> Self:
        """Fill each unset name with the one that a classifier was fitted with, as optional."""
        both = replace(
            self,
            id=self.id or fitted.id,
            text=self.text or fitted.text,
            label=self.label or fitted.label,
        )
        inherited = (name for name in both.names if name not in self.names)
        return replace(both, optional=(*self.optional, *inherited))

    def without(self, name: str) -> Self:
        """Go back to the default in place of this name."""
        return replace(
            self,
            id=None if self.id == name else self.id,
            text=() if name in self.text else self.text,
            label=None if self.label == name else self.label,
        )
