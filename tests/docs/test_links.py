"""Every relative link in the manual leads to a file, and to a heading if it names one."""

import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import ROOT, tokens_of

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "examples/README.md"])


def anchors_in(page):
    """GitHub drops a heading's punctuation, and joins its words with hyphens."""
    pairs = pairwise(tokens_of(page))
    headings = (text.content for opening, text in pairs if opening.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    inline = (child for token in tokens_of(page) for child in token.children or ())
    links = filter(None, (token.attrGet("href") or token.attrGet("src") for token in inline))
    return [link for link in links if not resolves(link, page)]


def resolves(link, page):
    url = urlsplit(unquote(link))
    if url.scheme:
        return True
    target = page.parent / url.path if url.path else page
    return target.exists() and (not url.fragment or url.fragment in anchors_in(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    assert broken_links(page) == []


def test_a_missing_file_image_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# What's `new`?\n\n[a](#whats-new) [b](page.md#old) [c](https://example.org/x.md)\n\n"
        "| Table |\n|---|\n| [d](gone.md) ![e](gone.png) |\n"
    )
    assert broken_links(page) == ["page.md#old", "gone.md", "gone.png"]
