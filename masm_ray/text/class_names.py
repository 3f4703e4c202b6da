"""Class names: as text that an encoder can read, and as paths in a hierarchy."""

import re
from functools import lru_cache

_JOINS = re.compile(r"_+|(?<=[a-z]{2})(?=[A-Z][a-z])")
# An arrow, a comparison such as ">=" or "> $500", and a tag such as "<none>" part no levels.
_LEVELS = re.compile(r"(?<=[^\s<>=-])\s*[>＞]\s*(?=[^\s>=$€£¥])")
PATH_SEPARATOR = " > "


def class_path(name: str) -> tuple[str, ...]:
    """The levels of `Parent > Child`, from the top. Any other name is a path of one."""
    return (name,) if "<" in name else tuple(_LEVELS.split(name))


@lru_cache(maxsize=100_000)
def at_level(name: str, level: int) -> str:
    """The ancestor at this level, where the top is 1. A class with fewer stands for itself."""
    return PATH_SEPARATOR.join(class_path(name)[:level])


def ancestors(name: str) -> list[str]:
    """`A > B > C` has `A` and `A > B`."""
    path = class_path(name)
    return [PATH_SEPARATOR.join(path[:depth]) for depth in range(1, len(path))]


def describe_class(name: str, description: str | None = None) -> str:
    """`unpaid_wages` and `UnpaidWages` become two words; a description follows the name."""
    words = _JOINS.sub(" ", name)
    return f"{words}: {description}" if description else words
