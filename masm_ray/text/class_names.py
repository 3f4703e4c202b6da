"""Class names as text that an encoder can read."""

import re

_JOINS = re.compile(r"_+|(?<=[a-z]{2})(?=[A-Z][a-z])")


def describe_class(name: str, description: str | None = None) -> str:
    """`unpaid_wages` and `UnpaidWages` become two words; a description follows the name."""
    words = _JOINS.sub(" ", name)
    return f"{words}: {description}" if description else words
