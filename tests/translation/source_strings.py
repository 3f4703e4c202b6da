"""The English in the code that the page can reach.

A message may be put together far from where it is raised, so every string that reads like prose
counts, unless its place shows that no user of the page sees it.
"""

import ast
import builtins
import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Only the command line, training or Python callers reach these, or they hold no message.
UNREACHED = (
    *(f"masm_ray/{name}" for name in ("cli/", "episodes/", "experiments/", "training/")),
    *(f"masm_ray/{name}.py" for name in ("progress", "sklearn", "text/words", "text/language")),
    "masm_ray/reports/",  # has both languages itself
    "masm_ray/translation/",
    "masm_ray/bulk/file_output.py",
    "masm_ray/bulk/ray_data.py",
    "masm_ray/classifier/texts.py",
    "masm_ray/encoders/word_vectors.py",
    "masm_ray/evaluation/comparison_tables.py",
    "masm_ray/evaluation/evaluate.py",
    "masm_ray/evaluation/score_tables.py",
    "masm_ray/llm/prompts.py",
    "masm_ray/records/formats/documents/symbols.py",
    "masm_ray/records/formats/workbook/other_sheets.py",
    "masm_ray/records/origin.py",
    "masm_ray/records/typed_cells.py",
    "serve_app/local.py",
    "serve_app/metrics.py",
    "serve_app/settings.py",
    "serve_app/tls.py",
)
# How the strings start that read like prose, but are no message or part of one.
NOT_MESSAGES = (
    *(
        "<",
        "\\",
        "INSERT ",
        "default-src ",
        "attachment; ",
        "january ",
        "column {}",
        " [cut: ",
        "warm up",
    ),
    *("torch {}", "no kernel image", "limit exceeded"),  # what a library says
    *(" The records are: ", "that of the keywords"),  # parts of a prompt
    *("{} thread", " and a GPU"),  # parts of a progress line
)
# Logs, progress, patterns, SQL and the OpenAPI document.
_UNSEEN_CALLS = re.compile(
    r"(logger|logging|re|warnings)\..*|.*\b(_?report|execute|Field|Header|Query|_optional)"
)
_UNSEEN_KEYWORDS = {"description", "summary", "responses"}
_UNSEEN_CONSTANTS = re.compile(r"_REFUSALS|.*_HELP")
_PROSE = re.compile(r"[A-Za-z]{2} |\s[A-Za-z]{2}")


def strings() -> Iterator[tuple[str, str]]:
    """Each string's place, and its text with {} for each placeholder."""
    for package in ("masm_ray", "serve_app"):
        for path in sorted((ROOT / package).rglob("*.py")):
            name = path.relative_to(ROOT).as_posix()
            if not name.startswith(UNREACHED):
                for node in _strings_in(ast.parse(path.read_text(encoding="utf-8")), package):
                    yield f"{name}:{node.lineno}", _shape(node)


def is_prose(shape: str) -> bool:
    return bool(_PROSE.search(shape)) and "\n" not in shape and not shape.startswith(NOT_MESSAGES)


def _strings_in(node: ast.AST, package: str) -> Iterator[ast.Constant | ast.JoinedStr]:
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Expr(ast.Constant()) | ast.Assert():
            return
        case ast.keyword(name) if name in _UNSEEN_KEYWORDS:
            return
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) if (
            _UNSEEN_CONSTANTS.fullmatch(name)
        ):
            return
        case ast.Call(function) if _is_unseen(ast.unparse(function), package):
            return
        case ast.Constant(str()):
            yield node
        case ast.JoinedStr(parts):
            yield node
            children = [part.value for part in parts if isinstance(part, ast.FormattedValue)]
    for child in children:
        yield from _strings_in(child, package)


def _is_unseen(function: str, package: str) -> bool:
    """Python's own errors are not shown, but for the ValueError of a request's validator."""
    if function.endswith("Error") and hasattr(builtins, function):
        return (function, package) != ("ValueError", "serve_app")
    return bool(_UNSEEN_CALLS.fullmatch(function))


def _shape(node: ast.Constant | ast.JoinedStr) -> str:
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    return "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in parts)
