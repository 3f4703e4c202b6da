"""An office with a real server, and its clerks at the page in Chromium."""

import csv
import io
from contextlib import contextmanager
from itertools import combinations, count
from urllib.parse import urlencode

from playwright.sync_api import expect

from masm_ray.results.decisions import Decision, DecisionLog
from masm_ray.results.sources import with_inputs
from masm_ray.storage import Location
from tests.bulk.class_kinds import PATHS, about, fitted, labelled
from tests.serve_app.light import serving_lightly
from tests.serve_app.office import Clerk, ok

KEYS = {"clerk-1": "key-of-clerk-1", "clerk-2": "key-of-clerk-2"}
NAMELESS_KEY = "key-of-the-office"
EXAMPLES = list(labelled(5, several=False, nested=False))
# Half about one class and half about another, so the classifier is unsure of each.
DOUBTFUL = [f"{about(*pair)} filler{n}" for n, pair in enumerate(combinations(PATHS, 2))]
_START_AFRESH = """url => {
    localStorage.clear();
    sessionStorage.clear();
    history.replaceState(null, "", url);
}"""
_numbers = count(1)
expect.set_options(timeout=30_000)


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def numbered(texts):
    return as_csv([("id", "text"), *((f"case-{n}", text) for n, text in enumerate(texts))])


@contextmanager
def office_in(folder, open_page, **settings):
    (folder / "keys").write_text("".join(f"{name} = {key}\n" for name, key in KEYS.items()))
    settings |= {"key": NAMELESS_KEY, "keys_file": str(folder / "keys")}
    with serving_lightly(fitted(), folder / "answers", **settings) as server:
        yield Office(server, open_page)


class Office:
    """Sets a scene through the API, so that a test clicks only through what it is about."""

    def __init__(self, server, open_page):
        self.server, self._open_page, self._windows = server, open_page, {}

    def clerk(self, folder=None):
        return Clerk(self.server, "clerk-1", folder)

    def call(self, method, path, **options):
        return ok(self.clerk().call(method, f"/v1/{path}", **options))

    def classifier(self, examples=EXAMPLES):
        name = f"classifier-{next(_numbers)}"
        body = {"examples": [{"text": text, "label": labels} for text, labels in examples]}
        self.call("PUT", f"classifiers/{name}", json=body)
        return name

    def upload(self, texts=DOUBTFUL, classifier="default"):
        return self.clerk().upload(numbered(texts), classifier=classifier)["id"]

    def decisions(self, folder):
        listed = self.call("GET", f"results/{folder}/decisions")["decisions"]
        return {each["id"]: (each["labels"], each["decided_by"]) for each in listed}

    def decide_all(self, results, label_of):
        """In one write. `label_of(text, is_audited)` is false for a record to leave."""
        log = DecisionLog(results := Location.of(results))
        sample = set(log.read().rules.audits[-1].records)
        rows = (row for block in with_inputs(results) for row in block.to_pylist())
        decisions = [
            Decision(row["record"], row["id"], (label,), row["text"])
            for row in rows
            if (label := label_of(row["text"], row["record"] in sample))
        ]
        log.decide(decisions, by="clerk-2")

    def desk(self, screen="classify", key=KEYS["clerk-1"], window=0, **place):
        """A new window costs Chromium seconds, so one is wiped and used again."""
        url = f"{self.server.url}/#{screen}?{urlencode(place)}"
        if page := self._windows.get(window):
            page.unroute_all()
            page.evaluate(_START_AFRESH, url)
            page.reload()
        else:
            page = self._windows[window] = self._open_page(url)
        desk = Desk(page)
        desk.sign_in(key)
        return desk


class Desk:
    """One clerk's tab. Each action returns once the page has nothing more to wait for."""

    def __init__(self, page):
        self.page, self.screen = page, page.locator("main")
        self.dialog, self.alert = page.get_by_role("dialog"), page.get_by_role("alert")

    def settle(self):
        asking_or_idle = "body:has(dialog), body:not(:has([aria-busy=true]))"
        self.page.wait_for_selector(asking_or_idle, state="attached")

    def sign_in(self, key):
        self.page.locator("input[type=password]").fill(key)
        self.press("Enter")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.settle()

    def follow(self, name):
        old = self.screen.locator("h1").element_handle()
        self.page.get_by_role("link", name=name, exact=True).first.click()
        old.wait_for_element_state("hidden")
        self.settle()

    def answer(self, name):
        """Press a button of the open dialog."""
        self.dialog.get_by_role("button", name=name, exact=True).click()
        self.page.wait_for_selector("dialog:not([open])", state="detached")
        self.settle()

    def reload(self):
        self.page.reload()
        self.settle()

    def shows(self, text):
        expect(self.screen).to_contain_text(text)

    def paste(self, text):
        self.page.locator("textarea").fill(text)
        self.press("Control+Enter")

    def choose_file(self, path, content=None):
        if content is not None:
            path.write_text(content, encoding="utf-8")
        self.page.set_input_files("input[type=file]", path)
        self.settle()

    def type_class(self, name):
        self.press("/")
        self.page.keyboard.type(name)
        self.press("Enter")

    def download(self, button="Download"):
        self.click(button)
        with self.page.expect_download() as download:
            self.answer(button)
        with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def texts(self, selector):
        return self.page.locator(selector).all_inner_texts()

    def figures(self):
        return dict(zip(self.texts(".figure dt"), self.texts(".figure .value"), strict=True))

    @property
    def record(self):
        """The id on the card."""
        return self.page.inner_text(".stage h2").split()[-1]

    @property
    def choices(self):
        return self.texts(".choice .class-name")
