"""Limits on requests. docs/serve.md states them."""

MAX_BODY_BYTES = 32 << 20
MAX_RECORDS = 10_000
MAX_EXAMPLES = 10_000
MAX_EXAMPLE_CHARACTERS = 4_000_000  # all together: the encoder reads each in full
MAX_NAME_CHARACTERS = 1_000  # of an id, a label or an idempotency key
MAX_UPLOADED_RECORDS = 100_000
MAX_UPLOADED_CHARACTERS = 100_000_000  # unpacked
MAX_NAMED_CLASSIFIERS = 1_000
MAX_WAITING_FITS = 32
REQUEST_SECONDS = 600
MAX_CLERK_CHARACTERS = 100
MAX_AUDITED_RECORDS = 5_000
MAX_LISTED = 500  # on one page of a list

# A name is one path segment of under 255 bytes, and the same on a file system that ignores case or
# normalises Unicode.
_LETTERS = "a-z0-9\u3400-\u4dbf\u4e00-\u9fff"
NAME_PATTERN = f"^[{_LETTERS}][{_LETTERS}_-]{{0,63}}$"

_EXCERPT_CHARACTERS = 300


def excerpt(text: str) -> str:
    """As much of a text as a list shows."""
    return text if len(text) <= _EXCERPT_CHARACTERS else f"{text[: _EXCERPT_CHARACTERS - 1]}…"
