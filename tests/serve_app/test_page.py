"""What must not go wrong for a clerk, in a real browser against the real application."""

import os
import re

import pytest
from playwright.sync_api import expect

from masm_ray import Classifier
from tests.bulk.class_kinds import A, B, C, D, about
from tests.serve_app.desk import DOUBTFUL, EXAMPLES, KEYS, as_csv, numbered, office_in
from tests.serve_app.office import clear

CHINESE_CLASSES = {A: "租赁", B: "工资", C: "离婚", D: "借贷"}


@pytest.fixture(scope="module")
def office(open_page, tmp_path_factory):
    with office_in(tmp_path_factory.mktemp("office"), open_page) as office:
        yield office


def test_a_download_has_the_decisions_marked(office):
    desk = office.desk("review", folder=office.upload())
    record, (guess, runner_up, *_) = desk.record, desk.choices
    desk.press("2")
    rows = {row["id"]: row for row in desk.download()}
    decided = rows.pop(record)
    assert (decided["label"], decided["predicted_label"]) == (runner_up, guess)
    assert (decided["decided_by"], decided["status"]) == ("clerk-1", "ok") and decided["decided_at"]
    assert len(rows) == len(DOUBTFUL) - 1 and not any(row["decided_by"] for row in rows.values())


def test_a_reload_returns_to_the_same_place(office):
    desk = office.desk("review", folder=office.upload())
    first = desk.record
    desk.press("1", "ArrowRight")
    before = desk.screen.locator(".review-desk :is(.record, h2, .left, li)").all_inner_texts()
    desk.reload()
    assert (
        desk.screen.locator(".review-desk :is(.record, h2, .left, li)").all_inner_texts() == before
    )
    desk.press("u")
    desk.reload()
    assert desk.record == first


def test_two_clerks_get_different_records_and_a_clash_is_shown(office):
    folder = office.upload()
    one = office.desk("review", folder=folder)
    two = office.desk("review", key=KEYS["clerk-2"], window=1, folder=folder)
    record, (first, second, *_) = one.record, one.choices
    assert two.record != record

    one.press("ArrowRight", "ArrowLeft")
    two.page.goto(one.page.url)
    expect(two.page.locator(".stage h2")).to_contain_text(record)
    one.press("1")
    two.press("2")
    expect(two.dialog).to_contain_text(re.compile(f"clerk-1{first}.*You{second}"))
    two.answer("Keep theirs")
    assert office.decisions(folder) == {record: ([first], "clerk-1")}

    two.press("ArrowLeft")
    two.shows(f"clerk-1 decided “{first}”")
    two.press("2")
    two.answer("Replace with mine")
    assert office.decisions(folder) == {record: ([second], "clerk-2")}


def test_one_press_decides_only_the_record_on_the_screen(office):
    folder = office.upload()
    desk = office.desk("review", folder=folder)
    page, keyboard, shown = desk.page, desk.page.keyboard, [desk.record]

    for _ in range(4):  # held, so all but the first are repeats
        keyboard.down("1")
        desk.settle()
    keyboard.up("1")
    page.locator(".stage").dispatch_event("keydown", {"key": "1", "isComposing": True})
    assert list(office.decisions(folder)) == shown

    shown.append(desk.record)
    page.locator(".choice").first.focus()
    keyboard.down("Enter")
    desk.settle()
    page.locator(".choice").first.focus()
    keyboard.down("Enter")
    keyboard.up("Enter")
    desk.settle()

    shown.append(desk.record)
    held = []
    page.route("**/next", lambda route: held.append(route), times=1)
    with page.expect_request("**/next"):
        keyboard.press("1")
    keyboard.press("2")
    held[0].abort()
    expect(desk.alert).to_contain_text("The server cannot be reached")
    desk.press("1", "0")
    assert sorted(office.decisions(folder)) == sorted(shown)

    desk.click("Carry on reviewing")
    unsaved = desk.record
    page.route("**/decisions/*", lambda route: route.fulfill(status=503, body="down"), times=1)
    desk.press("1", "1")
    expect(desk.alert).to_contain_text(f"record {unsaved} may not have been saved")
    desk.press("Enter")
    assert desk.record == unsaved and sorted(office.decisions(folder)) == sorted(shown)


def test_a_new_class_is_confirmed_and_a_mistyped_one_can_be_undone(office):
    name = office.classifier()
    folder = office.upload(classifier=name)
    desk = office.desk("review", folder=folder)
    first = desk.record
    desk.type_class("topicca")
    expect(desk.dialog).to_contain_text("“topicca” is not one of the classes")
    desk.answer(C)
    assert office.decisions(folder) == {first: ([C], "clerk-1")}

    second = desk.record
    desk.type_class("tpoic")
    desk.answer("Add the class")
    assert "tpoic" in office.call("POST", f"classifiers/{name}/refit", json={})["classes"]
    desk.press("u")
    assert desk.record == second
    assert "tpoic" not in office.call("POST", f"classifiers/{name}/refit", json={})["classes"]

    desk.follow("Decisions")
    expect(desk.screen.locator("tbody tr")).to_have_text([re.compile(f"{first}.*{C}clerk-1")])
    desk.click("Withdraw")
    desk.answer("Withdraw")
    desk.shows("No decisions yet")
    assert office.decisions(folder) == {}


def test_a_worse_refit_is_compared_and_held_back_and_there_is_a_way_back(office):
    def live():
        return office.call("GET", f"classifiers/{name}")["version"]

    name = office.classifier()
    truth, wrong = {text: label for _, text, label in clear(200)}, {A: B, B: C, C: D, D: A}
    folder = office.upload(truth, name)
    office.call("POST", f"results/{folder}/audit", json={"size": 40})
    office.decide_all(
        office.server.results / "_uploads" / folder / "results",
        lambda text, is_audited: truth[text] if is_audited else wrong[truth[text]],
    )

    desk, original = office.desk("review", folder=folder), live()
    desk.reload()
    desk.press("r", "Enter")
    desk.shows("The refit seems worse, so it is not in use")
    before, after = (float(desk.figures()[key].rstrip("%")) for key in ("Before", "After"))
    assert before > after and live() == original

    desk.reload()
    desk.click("Use the refit anyway")
    refitted = Classifier.load(office.server.results / "_classifiers" / name)
    assert live() == refitted.version != original
    assert refitted.has_student  # which it can only get from the upload's records
    desk.click("Restore the previous version")
    desk.answer("Restore")
    desk.shows("is in use again")
    assert live() == original


def test_taking_a_colleagues_name_is_a_question(office, tmp_path):
    desk = office.desk("classifiers", key=KEYS["clerk-2"], create="file")
    name = office.classifier()  # since the page was opened
    folder = office.upload(classifier=name)
    office.clerk(folder).work(lambda card: A, most=1)
    desk.page.get_by_label("Name", exact=True).fill(name)
    rows = [("text", "label"), (about(A), "mine"), (about(B), "also mine")]
    desk.choose_file(tmp_path / "examples.csv", as_csv(rows))
    desk.click("Create the classifier")
    expect(desk.dialog).to_contain_text(f"{name} already exists")
    desk.answer("Choose another name")
    assert office.call("GET", f"classifiers/{name}")["classes"] == [A, B, C, D]

    desk.click("Create the classifier")
    desk.answer("Replace it")
    desk.shows(f"{name} is ready, with 2 classes")
    assert desk.figures()["Decisions to learn from"] == "0"
    assert A not in office.call("POST", f"classifiers/{name}/refit", json={})["classes"]


def test_an_answer_never_stays_or_lands_under_another_text(office, tmp_path):
    name = office.classifier()
    desk, held = office.desk(), []
    page = desk.page
    desk.paste(about(A))
    assert desk.choices[0] == A
    page.get_by_label("Classifier", exact=True).select_option(name)
    assert not desk.choices

    desk.paste(about(A))
    page.route("**/v1/classify", lambda route: route.abort(), times=1)
    desk.click("Classify")
    expect(desk.alert).to_be_visible()
    assert not desk.choices

    page.route("**/v1/classify", lambda route: held.append(route), times=1)
    with page.expect_request("**/v1/classify"):
        page.get_by_role("button", name="Classify").click()
    desk.paste(about(B))
    held[0].fulfill(response=held[0].fetch())
    desk.settle()
    assert desk.choices[0] == B

    desk.follow("A file")
    desk.choose_file(tmp_path / "intake.csv", numbered(DOUBTFUL))
    desk.click("Upload and classify")
    desk.shows("intake.csv has 6 records")
    page.get_by_label("Classifier", exact=True).select_option("default")
    expect(desk.screen).not_to_contain_text("intake.csv")


def test_columns_are_picked_from_a_preview(office, tmp_path):
    headings = ("卷宗", "Title, in brief", "Facts\n(as  filed)", "remark")
    desk = office.desk(tab="file")
    desk.choose_file(tmp_path / "odd.csv", as_csv([headings, ("甲-1", about(A), about(B), "no")]))
    boxes = desk.page.get_by_role("checkbox")
    expect(desk.screen.locator(".column")).to_contain_text(["甲-1", about(A), about(B), "no"])
    for number in range(4):
        boxes.nth(number).uncheck()
    desk.click("Upload and classify")
    expect(desk.alert).to_contain_text("Tick at least one column")

    boxes.nth(1).check()
    boxes.nth(2).check()
    desk.page.get_by_label("Column with the record’s id").select_option(label="卷宗")
    desk.click("Upload and classify")
    desk.follow("Start reviewing")
    assert desk.record == "甲-1"
    assert desk.page.inner_text(".record").split() == about(A, B).split()


def test_an_upload_is_counted_by_status(office, tmp_path):
    desk = office.desk(tab="file")
    desk.shows("The file is kept on the server")
    desk.choose_file(tmp_path / "gaps.csv", numbered([EXAMPLES[0][0], "zorbl quux", "", " ", ""]))
    desk.click("Upload and classify")
    counts = {"Confident": "1", "Needs review": "0", "Fits no known class": "1"}
    for _ in range(2):
        assert desk.figures() == counts | {"Not classified": "3"}
        desk.shows("3 records were not classified: the text is empty")
        desk.reload()

    desk.click("Delete gaps.csv")
    desk.answer("Delete")
    assert "gaps.csv" not in [each["name"] for each in office.call("GET", "results")["results"]]


def test_it_is_chinese_throughout(office, tmp_path):
    def english():
        return re.findall("[A-Za-z]+ [A-Za-z]+ [A-Za-z]+", desk.page.inner_text("body"))

    desk = office.desk("classifiers", create="file")
    desk.click("中文")
    desk.page.get_by_label("名称", exact=True).fill("民事案由")
    desk.choose_file(tmp_path / "示例.exe", "文本")
    expect(desk.alert).to_contain_text("文件")
    assert not english()
    rows = [(text, CHINESE_CLASSES[label]) for text, (label,) in EXAMPLES]
    desk.choose_file(tmp_path / "示例.csv", as_csv([("案情", "案由"), *rows]))
    desk.page.get_by_role("checkbox", name="案情").check()
    desk.page.get_by_label("类别所在的列").select_option(label="案由")
    desk.click("创建分类器")
    desk.shows("民事案由 已就绪，共 4 个类别。")

    desk.follow("用它分类")
    desk.follow("整个文件")
    desk.choose_file(tmp_path / "来件.csv", numbered([about(A), ""]))
    desk.click("上传并分类")
    desk.shows("1 条记录未能分类：文本为空")
    assert not english()
    answered, empty = desk.download("下载")
    assert (answered["分类结果"], empty["分类状态"]) == ("租赁", "未能分类")


def test_a_wrong_key_or_a_changed_file_says_what_to_do(office, tmp_path):
    desk = office.desk(key="not-the-key", tab="file")
    expect(desk.alert).to_contain_text("The server does not know this key")
    desk.sign_in(KEYS["clerk-1"].replace("-", "－"))
    expect(desk.alert).to_contain_text("Character 4 of the key, “－”")
    desk.reload()
    desk.sign_in(f" {KEYS['clerk-1']} ")

    desk.page.route("**/v1/results", lambda route: route.fulfill(status=401), times=1)
    desk.follow("Review")
    desk.shows("Your key is no longer accepted")
    desk.sign_in(KEYS["clerk-2"])
    desk.follow("Upload a file")

    desk.choose_file(path := tmp_path / "intake.csv", numbered(DOUBTFUL[:1]))
    path.write_text(numbered(DOUBTFUL))
    os.utime(path, (0, 86_400))
    desk.click("Upload and classify")
    expect(desk.alert).to_contain_text("intake.csv was changed or moved after you chose it")
    desk.choose_file(path)
    desk.click("Upload and classify")
    desk.shows("intake.csv has 6 records")


def test_cards_show_their_ids_and_looking_at_them_stores_nothing(office):
    def stored():
        return sorted(office.server.results.rglob("*.parquet"))

    texts = DOUBTFUL[-3:]
    folder = office.upload(texts)
    before, seen = stored(), {}
    desk = office.desk("review", folder=folder)
    for _ in texts:
        seen[desk.record] = desk.page.inner_text(".record")
        desk.press("ArrowRight")
    assert seen == {f"case-{number}": text for number, text in enumerate(texts)}
    assert stored() == before and office.decisions(folder) == {}
