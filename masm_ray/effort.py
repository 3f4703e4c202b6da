"""How much work a prediction may take."""

from enum import StrEnum


class Effort(StrEnum):
    """`fast` is the student alone, `thorough` the teacher alone, `balanced` both."""

    FAST = "fast"
    BALANCED = "balanced"
    THOROUGH = "thorough"
