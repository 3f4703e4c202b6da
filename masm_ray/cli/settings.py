"""Options from a TOML file, and `--set NAME=VALUE`."""

import json
import tomllib
from pathlib import Path
from typing import Any

import typer

from masm_ray.errors import MasmError

_PATHS = ("data", "out", "splits")
_SET = "set"


def load_defaults(context: typer.Context, file: str | None) -> str | None:
    """Make the file's values the defaults of the options. Its paths start at its folder."""
    if file is None:
        return None
    from masm_ray.storage import Location

    location = Location.of(file)
    try:
        values = tomllib.loads(location.read_bytes().decode("utf-8-sig"))
    except ValueError as error:
        raise MasmError(f"{location} is not valid TOML: {error}.") from None
    context.meta[_SET] = values.pop(_SET, {})
    parameters = {p.opts[0].lstrip("-").lower(): p.name for p in context.command.params}
    context.default_map = {}
    for key, value in values.items():
        if (name := parameters.get(key.replace("_", "-"))) is None:
            raise MasmError(f"{location} has {key}, which is not an option of this command.")
        if (
            key in _PATHS
            and "://" not in str(value)
            and not Path(str(value)).expanduser().is_absolute()
        ):
            value = str(location.parent / str(value))
        context.default_map[name] = value
    return file


def chosen_settings(context: typer.Context, pairs: list[str], **named: Any) -> dict[str, Any]:
    """The file's `[set]` table, then the options that are settings, then each `--set`."""
    given = {name: value for name, value in named.items() if value is not None}
    from_set: dict[str, Any] = {}
    for pair in pairs:
        name, _, text = pair.partition("=")
        try:
            value = json.loads(text.lower())
        except ValueError:
            raise MasmError(
                f"--set takes NAME=VALUE with a number, true or false, not '{pair}'."
            ) from None
        if from_set.setdefault(name.strip().replace("-", "_"), value) != value:
            raise MasmError(f"--set gives {name.strip()} two values.")
    return dict(context.meta.get(_SET, {})) | given | from_set
