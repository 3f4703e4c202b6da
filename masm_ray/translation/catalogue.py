"""The catalogue of Chinese translations, whose own header explains its sections."""

import tomllib
from importlib.resources import files

CHINESE = "zh"
CATALOGUE: dict[str, dict[str, str]] = tomllib.loads(
    files("masm_ray.translation").joinpath("zh.toml").read_text(encoding="utf-8")
)
