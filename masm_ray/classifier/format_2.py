"""The settings of a classifier of format 2. Its arrays are today's, less the optional ones."""

from typing import Any

_REMOVED = ("class_balance", "forecast_coefficients", "forecast_slack", "min_deferral_share")
_OLD_DEFAULTS = {
    "stretch_strength": 3.0,
    "novel_class_deviations": 1.8,
    "student_epochs": 8,
    "tolerated_loss": 0.015,
}


def settings(old: dict[str, Any]) -> dict[str, Any]:
    """Those that still apply. What the user did not choose follows today's defaults in a refit."""
    return {
        name: value
        for name, value in old.items()
        if name not in _REMOVED and value != _OLD_DEFAULTS.get(name)
    }
