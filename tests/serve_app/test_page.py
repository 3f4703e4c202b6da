"""The clerk's page in a real browser, on a server with a key."""

import csv

import pytest

from masm_ray import Classifier, read_results
from masm_ray.storage import Location
from serve_app.corrections import Corrections
from tests.browser import screenshot
from tests.conftest import column
from tests.serve_app.server import serving

KEY = "a-key-for-tests"
MARKUP = '<img src=x onerror="alert(1)"> zorbl <b>quux</b>'


@pytest.fixture(scope="module")
def server(classifier_path, tmp_path_factory):
    results = tmp_path_factory.mktemp("answers")
    with serving(classifier_path, results, "--max-replicas", 1, key=KEY) as running:
        yield running


def settled(page):
    page.wait_for_selector("body[aria-busy=false]")
    return page.text_content("#message")


@pytest.fixture
def sign_in(open_page, server):
    def sign_in(locale="en-GB"):
        page = open_page(f"{server.url}/", locale)
        assert "API" in settled(page)
        page.fill("#key", KEY)
        page.click("#sign-in button")
        assert settled(page) == ""
        return page

    return sign_in


def paste(page, text):
    page.fill("#dispute", text)
    page.click("#paste button")
    settled(page)
    return page.inner_text("#answer .choice span")


def classify_file(page, path):
    page.set_input_files("#records", path)
    with page.expect_download() as download:
        page.click("#classify-file button")
    settled(page)
    return download.value


def test_a_clerk_classifies_a_file_corrects_it_by_keyboard_and_refits(sign_in, server, tmp_path):
    page = sign_in()
    assert paste(page, "My landlord kept the deposit after I moved out.") == "tenancy deposit"
    assert "deposit" in page.locator("#answer mark").all_inner_texts()
    assert page.locator("#answer li").count() == 3

    texts = [*column("en/records.csv", "text"), MARKUP, "=1+1 The fence stands on my land.", "ok"]
    with open(tmp_path / "intake.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["ref", "text"], *enumerate(texts)])
    download = classify_file(page, tmp_path / "intake.csv")
    with open(download.path(), encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert download.suggested_filename == "intake-classified.csv"
    assert [row["ref"] for row in rows] == [str(number) for number in range(len(texts))]
    assert rows[-2]["text"].startswith("'=") and all(row["label"] for row in rows)
    stored = read_results(server.results)
    assert stored["source_file"].to_pylist().count("intake.csv") == len(texts) and not any(
        stored["text"].to_pylist()
    )

    corrected = {}
    while (text := page.text_content("#doubtful")) != MARKUP:
        corrected[text] = page.inner_text("#choices .choice:nth-child(2) span")
        page.keyboard.press("2")
        settled(page)
    assert page.locator("#doubtful *").count() == 0
    screenshot(page, "page-en")
    for key in ("ArrowRight", "ArrowLeft", "/"):
        page.keyboard.press(key)
        settled(page)
    page.keyboard.type("<i>spam</i>\n")
    settled(page)
    page.keyboard.press("r")
    assert settled(page) == "default-corrected is ready, with 7 classes."
    assert paste(page, MARKUP) == "<i>spam</i>"

    corrected[MARKUP] = "<i>spam</i>"
    # What a restarted server would find.
    kept = Corrections(Location.of(server.results) / "_corrections").of("default-corrected")
    assert {each.text: each.label for each in kept} == corrected
    assert (
        MARKUP in Classifier.load(server.results / "_classifiers/default-corrected").examples.texts
    )
    page.reload()
    settled(page)
    assert page.inner_text("#progress").endswith(f"Corrections stored: {len(corrected)}")


def test_a_clerk_makes_a_chinese_classifier_from_a_file_of_examples(sign_in):
    page = sign_in("zh-CN")
    page.fill("#name", "chinese")
    page.set_input_files("#examples", "examples/zh/records.csv")
    page.click("#make button")
    assert settled(page).startswith("records.csv has no column 'label'")
    page.set_input_files("#examples", "examples/zh/examples.csv")
    page.click("#make button")
    assert settled(page) == "chinese 已就绪，共 6 个类别。"
    text, label = (column("zh/examples.csv", name)[0] for name in ("text", "label"))
    assert paste(page, text) == label
    classify_file(page, "examples/zh/records.csv")
    assert page.text_content("#doubtful") in column("zh/records.csv", "text")
    screenshot(page, "page-zh")


def test_a_clerk_is_told_what_was_assumed_of_a_file(sign_in, tmp_path):
    texts = column("zh/records.csv", "text")
    (tmp_path / "old.csv").write_bytes("\n".join(["text", *texts]).encode("gbk"))
    page = sign_in()
    classify_file(page, tmp_path / "old.csv")
    said = settled(page)
    assert said.startswith(f"Classified {len(texts)} records.")
    assert " old.csv" in said and "gb" in said.lower() and "/" not in said


def test_the_api_pages_need_no_key_and_fetch_nothing_from_elsewhere(open_page, server):
    page = open_page(f"{server.url}/docs")
    page.wait_for_selector("[data-path='/v1/classify']")
    sources = page.eval_on_selector_all("script[src], link", "all => all.map(e => e.src || e.href)")
    assert sources and all(source.startswith(server.url) for source in sources)
