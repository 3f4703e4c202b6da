"""Matching a message to an English template, in time linear in the message's length."""

import re
from functools import cached_property
from string import Formatter

# An apostrophe inside a word is no quote. An unclosed quote runs to the end, so that no stretch
# of a message is searched twice.
QUOTED = r"(?<!\w)'.*?(?:'(?!\w)|\Z)"
_OUTSIDE_QUOTES = rf"(?>{QUOTED}|.)*?"
_VALUES = {
    "": r".*?",
    "number": r"[-+]?\d+(?:[,.]\d+)*%?",
    "message": _OUTSIDE_QUOTES,
    "list": _OUTSIDE_QUOTES,
}


class Template:
    """Such as "Line {line:number} of {source} cannot be read: {problem:message}."."""

    def __init__(self, english: str) -> None:
        self._parts = [
            (text, name, kind or "") for text, name, kind, _ in Formatter().parse(english)
        ]
        self.kinds = {name: kind for _, name, kind in self._parts if name}
        self.literals = [text for text, _, _ in self._parts]
        self.letters = sum(map(str.isalpha, "".join(self.literals)))

    def values_in(self, message: str) -> dict[str, str] | None:
        """Each placeholder's value, or None if the message is not of this form."""
        if not all(text in message for text in self.literals):
            return None
        found = self._pattern.match(message)
        return found.groupdict() if found else None

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """A value ends where the text after it is first found. Atomic groups never try again."""
        steps, value = [], ""
        for text, name, kind in self._parts:
            steps.append(value + re.escape(text))
            value = f"(?P<{name}>{_VALUES[kind]})" if name else ""
        if value:
            steps.append(value)
        steps[-1] += r"\Z"
        return re.compile("".join(f"(?>{step})" for step in steps), re.DOTALL)
