"""Telling the user what was passed over or assumed, when that is no reason to stop."""

import logging
from collections.abc import Callable

Notify = Callable[[str], None]

LOGGER = logging.getLogger("masm_ray")


def log_notice(message: str) -> None:
    """Python shows it on standard error unless the program sets up logging. No record text."""
    LOGGER.warning("%s", message)
