"""A pytest plugin with headless Chromium."""

import os
import shutil

import pytest

_POLICY = "Content Security Policy"


@pytest.fixture(scope="module")
def open_page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def open_page(url, locale="en-GB"):
            size = {"width": 1000, "height": 700}
            page = browser.new_page(locale=locale, viewport=size, reduced_motion="reduce")
            page.set_default_timeout(90_000)
            page.on("pageerror", problems.append)
            page.on("console", lambda m: _POLICY in m.text and problems.append(m.text))
            page.on("dialog", lambda dialog: problems.append(dialog.message) or dialog.dismiss())
            own = (url.partition("#")[0].rpartition("/")[0], "blob:")
            page.on("request", lambda r: r.url.startswith(own) or problems.append(r.url))
            page.goto(url)
            return page

        yield open_page
        browser.close()
    assert problems == []


def screenshot(page, name):
    """Set SCREENSHOTS to a folder to look at the pages."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)
