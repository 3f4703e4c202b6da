"""The error that users are meant to read."""


class MasmError(Exception):
    """A problem the user can fix, told in one sentence that names the cause.

    The command line prints the message alone, so it must never quote a record's text.
    """

    exit_status = 1
