"""The rest of the page: kinds of classes, managing a classifier, the report, and a phone."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import serve_app
from masm_ray import read_results
from masm_ray.bulk import BulkJob
from tests.bulk.class_kinds import CIVIL, PATHS, A, B, C, D, about, fitted, labelled
from tests.serve_app.desk import DOUBTFUL, NAMELESS_KEY, as_csv, numbered, office_in

PAGE = Path(serve_app.__file__).with_name("page")
MARKUP = '<img src=x onerror="alert(1)"> zorbl <b>quux</b>'
TRUTH = {text: label for text, (label,) in labelled(30, several=False, nested=False, seed=3)}
TEXTS = [*TRUTH, *DOUBTFUL]


@pytest.fixture(scope="module")
def nightly(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nightly")
    rows = [(n, text, f"2026-0{n % 2 + 1}-15") for n, text in enumerate(TEXTS)]
    (folder / "in.csv").write_text(as_csv([("id", "text", "filed"), *rows]))
    BulkJob(folder / "in.csv", folder / "results", use_ray=False).run(fitted())
    return folder / "results"


@pytest.fixture(scope="module")
def office(open_page, nightly, tmp_path_factory):
    review = {"nightly": str(nightly)}
    with office_in(tmp_path_factory.mktemp("office"), open_page, review=review) as office:
        yield office


def test_both_languages_have_every_string_with_the_same_blanks():
    def blanks(language):
        strings = json.loads((PAGE / f"strings/{language}.json").read_text("utf-8"))
        return {key: set(re.findall(r"\{(\w+)\}", str(text))) for key, text in strings.items()}

    english = blanks("en")
    assert blanks("zh") == english
    code = "".join(file.read_text("utf-8") for file in PAGE.rglob("*.js"))
    groups = "|".join({key.partition(".")[0] for key in english} - {"button"})
    assert set(re.findall(rf'(?<!\bh\()"((?:{groups})\.[\w.]+)"', code)) <= english.keys()


def test_a_clerk_gives_a_name_and_reviews_nightly_results(office, nightly):
    desk = office.desk("review", key=NAMELESS_KEY)
    desk.page.get_by_role("link", name="nightly").click()
    desk.dialog.get_by_label("Your name").fill("书记员 3")
    desk.answer("Continue")
    record = desk.record
    desk.press("0")
    (row,) = (row for row in read_results(nightly).to_pylist() if row["decided_by"] == "书记员 3")
    assert (row["id"], row["label"]) == (record, None)


def test_an_audit_is_blind_and_its_report_gives_a_threshold_and_counts(office, nightly):
    desk = office.desk("report", folder="nightly")
    desk.click("Draw a sample")
    desk.dialog.get_by_label("Records in the sample").fill("100")
    desk.answer("Draw")
    desk.shows("Audit sample")
    assert desk.choices == [A, B, C, D] and not desk.texts(".share, .chosen")
    office.decide_all(nightly, lambda text, is_audited: is_audited and TRUTH.get(text))

    desk.follow("Report")
    desk.page.get_by_label("Precision").select_option(label="80%")
    desk.page.get_by_label("Break down by").select_option("filed")
    desk.page.get_by_label("Class", exact=True).select_option(A)
    desk.reload()
    query = {"precision": 0.8, "by": "filed"}
    report = office.call("GET", "results/nightly/report", params=query)
    desk.shows(f"{report['accuracy']['low']:.1%} to {report['accuracy']['high']:.1%}")
    assert desk.figures()["Can be filed unseen"] == f"{report['threshold']['share']:.1%}"
    assert [row.split() for row in desk.texts(".counts tbody tr")] == [
        [group["name"], str(c["raw"]), str(c["estimate"]), f"{c['low']}–{c['high']}"]
        for group in report["groups"]
        for c in group["classes"]
        if c["label"] == A
    ]
    assert len(report["groups"]) == 2

    desk.click("Use this threshold")
    desk.answer("Use it")
    assert office.call("GET", "results/nightly")["threshold"]["precision"] == 0.8
    desk.click("Stop using the threshold")
    desk.answer("Stop using the threshold")
    assert office.call("GET", "results/nightly")["threshold"] is None


def test_every_label_is_shown_and_a_decision_keeps_the_others(office):
    name = office.classifier(list(labelled(5, several=True, nested=True)))
    desk, both = office.desk(classifier=name), {PATHS[A], PATHS[B]}
    desk.paste(about(A, B))
    assert set(desk.texts(".chosen .class-name")) == both
    assert desk.texts(".parent .class-name") == [CIVIL]

    sheet = f"id,text,parent\n7,{about(A, B)},makes it doubtful\n"
    folder = office.clerk().upload(sheet, classifier=name)["id"]
    desk = office.desk("review", folder=folder)
    assert set(desk.texts(".chosen .class-name")) == both
    desk.press("1", "2", "s")
    expect(desk.alert).to_contain_text("Choose at least one class")
    desk.press("1", "2")
    desk.type_class(C)
    desk.press("s", "ArrowLeft")
    assert set(desk.texts(".chosen .class-name")) == both | {PATHS[C]}
    assert set(office.decisions(folder)["7"][0]) == both | {PATHS[C]}


def test_classes_are_named_then_renamed_merged_and_retired(office):
    desk = office.desk("classifiers", create="file")
    desk.page.get_by_label("Name", exact=True).fill("from-names")
    desk.page.get_by_label("Only the names of the classes").check()
    desk.page.get_by_label("Class names").fill(f"{A}\n{B}\n\n{C}\n{D}\n")
    desk.click("Create the classifier")
    desk.click(f"Rename {A}")
    desk.dialog.get_by_label("New name").fill("lease")
    desk.answer("Rename")
    desk.click(f"Merge {B}")
    desk.dialog.get_by_label("Class to keep").select_option("lease")
    desk.answer("Merge")
    desk.click(f"Retire {C}")
    desk.answer("Retire")
    assert sorted(desk.texts("td.main b")) == ["lease", D]

    desk.click("Delete")
    desk.answer("Delete")
    desk.shows("New classifier")
    assert "from-names" not in desk.texts("td.main b")


def test_a_clerk_is_told_what_was_assumed_of_a_file(office, tmp_path):
    texts = Path("examples/zh/records.csv").read_text("utf-8-sig")
    (path := tmp_path / "old.csv").write_bytes(texts.encode("gbk"))
    desk = office.desk(tab="file")
    desk.choose_file(path)
    desk.click("Upload and classify")
    expect(desk.screen.locator(".note.info").last).to_contain_text(
        re.compile("^[^/]*old.csv.*gb", re.I)
    )


def test_on_a_phone_each_screen_fits_and_users_text_stays_text(office, tmp_path):
    long = MARKUP + "x" * 120
    name = office.classifier([(f"{about(A)} {long}", [long]), (about(B), [B])])
    folder = office.upload([long, f"{long} again"], name)
    office.clerk(folder).work(lambda card: long, most=1)
    desk = office.desk(classifier=name, window=1)
    desk.page.set_viewport_size({"width": 390, "height": 800})

    def check(shown):
        desk.shows(shown)
        assert desk.page.evaluate("document.body.scrollWidth <= innerWidth")
        assert not desk.screen.locator("img").count()

    desk.paste(about(A))
    check(long)
    desk.follow("A file")
    desk.choose_file(tmp_path / f"{'y' * 80}.csv", numbered([long]))
    check(long)
    for link, shown in [
        ("Classifiers", name),
        (name, long),
        ("Examples", long),
        ("Refit", "intake.csv"),
        ("intake.csv", long),
        ("Decisions", long),
        ("Report", long),
        ("Review", "intake.csv"),
    ]:
        desk.follow(link)
        check(shown)


def test_the_api_pages_need_no_key_and_fetch_nothing_from_elsewhere(open_page, office):
    page = open_page(f"{office.server.url}/docs")
    page.wait_for_selector("[data-path='/v1/classify']")
    sources = page.eval_on_selector_all("script[src], link", "all => all.map(e => e.src || e.href)")
    assert sources and all(source.startswith(office.server.url) for source in sources)
