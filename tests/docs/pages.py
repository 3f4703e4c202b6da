"""Reading the Markdown pages of the manual."""

from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

ROOT = Path(__file__).parents[2]


class CodeBlock(NamedTuple):
    language: str
    code: str


def tokens_of(page: Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def code_by_heading(page: Path) -> dict[str, list[CodeBlock]]:
    """The fenced blocks of each section that has any, in the page's order."""
    sections, heading, tokens = {}, "", tokens_of(page)
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = tokens[at + 1].content
        elif token.type == "fence":
            sections.setdefault(heading, []).append(CodeBlock(token.info, token.content))
    return sections
