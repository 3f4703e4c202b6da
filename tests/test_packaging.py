"""Installing masm-ray installs all that its source imports."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

PACKAGES = ("masm_ray", "serve_app")


def normalised(distribution):
    return re.sub(r"[-_.]+", "-", distribution).lower()


def imported_packages(file):
    """Those imported inside a function count too."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


def test_every_package_that_the_source_imports_is_declared():
    requirements = tomllib.loads(Path("pyproject.toml").read_text())["project"]["dependencies"]
    declared = {normalised(re.match(r"[\w.-]+", line)[0]) for line in requirements}
    files = (file for folder in (*PACKAGES, "jobs") for file in Path(folder).rglob("*.py"))
    imported = {package: file for file in files for package in imported_packages(file)}
    third_party = imported.keys() - sys.stdlib_module_names - set(PACKAGES)
    assert "ray" in third_party
    distributions = packages_distributions()
    undeclared = {
        package: imported[package]
        for package in third_party
        if declared.isdisjoint(map(normalised, distributions.get(package, [package])))
    }
    assert undeclared == {}


def test_every_file_of_the_page_is_packaged():
    settings = tomllib.loads(Path("pyproject.toml").read_text())["tool"]["setuptools"]
    patterns = settings["package-data"]["serve_app"]
    packaged = {file for pattern in patterns for file in Path("serve_app").glob(pattern)}
    assert {file for file in Path("serve_app/page").rglob("*") if file.is_file()} <= packaged
