"""Uploads and their review, through the application but without Ray."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from masm_ray import read_results
from masm_ray.bulk import BulkJob
from masm_ray.results.journal import Journal
from masm_ray.storage import Location
from tests.bulk.class_kinds import CIVIL, PATHS, A, B, C, fitted
from tests.serve_app.light import serving_lightly
from tests.serve_app.office import Clerk, clear, doubtful, files_with, ok, refused, sheet

CHINESE = {"Accept-Language": "fr, zh-CN;q=0.9, en;q=0.5"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving_lightly(fitted(), tmp_path_factory.mktemp("store")) as running:
        yield running


@pytest.fixture
def clerks(server):
    first = Clerk(server, "clerk-1")
    first.upload(sheet(clear(8), doubtful(6)))
    return first, Clerk(server, "书记员 2", first.results)


def test_an_upload_is_counted_by_status_from_columns_that_a_preview_offered(server):
    clerk, facts = Clerk(server, "clerk-1"), "Facts\n(short)"
    content = f'案号,"{facts}",More\n1,{A}0 {A}1,{A}2 filler0\n2,,\n3,,{B}0 {B}1 {B}2 filler1\n'
    shown = ok(clerk.call("POST", "/v1/preview?filename=a.csv", content=content))
    assert shown["columns"] == ["案号", facts, "More"] and shown["rows"][1] == ["2", "", ""]

    made = clerk.upload(content, "一月.csv", text_column=[facts, "More"], id_column="案号")
    assert (made["records"], made["statuses"]["rejected"]) == (3, 1)
    assert made["reasons"] == [{"reason": "the text is empty", "records": 1}]
    assert ok(clerk.call("GET", "", headers=CHINESE))["reasons"][0]["reason"] == "文本为空"
    assert [row["label"] for row in clerk.downloaded()] == [A, "", B]
    assert ok(clerk.call("GET", "columns"))["columns"] == shown["columns"]
    newest = ok(clerk.call("GET", "/v1/results"))["results"][0]
    assert (newest["name"], newest["made_by"]) == ("一月.csv", "clerk-1")


@pytest.mark.parametrize("content", ["id,body\n1,x\n", "id,text\n", ""])
def test_a_refused_upload_leaves_nothing_and_names_no_folder(tmp_path, content):
    with serving_lightly(fitted(), tmp_path) as server:
        answer = server.http.post("/v1/results?filename=a b.csv", content=content)
    assert answer.status_code == 422 and answer.json()["detail"].startswith("a b.csv has no")
    assert not Location.of(tmp_path / "_uploads").list_files()


def test_a_card_stays_until_it_is_decided_and_a_colleague_gets_another(clerks, server):
    first, second = clerks
    turn = first.turn()
    card = turn["card"]
    assert turn["left"] == 6 and card["id"].startswith("D-") and first.card() == card
    assert card["choices"][0]["label"] == card["guess"][0] and len(card["choices"]) == 4
    theirs = second.card()
    assert theirs["id"] != card["id"]

    other = first.card(skip=card["record"])
    assert first.card(skip=card["record"]) == other
    done = first.work(lambda _: A)
    assert done[-1] == card and len(done) == 5
    assert first.turn() == {"card": None, "left": 1, "preparing": False}
    assert second.card() == theirs
    assert not len(Journal(Location.of(server.results)).read())


def test_a_download_has_the_decisions_and_no_path_of_the_server(clerks, server):
    clerk = clerks[1]
    card = clerk.card()
    label = card["choices"][1]["label"]
    ok(clerk.decide(card, label.upper()))
    rows = clerk.downloaded()
    (row,) = (row for row in rows if row["decided_by"])
    assert (row["id"], row["label"], row["status"]) == (card["id"], label, "ok")
    assert (row["decided_by"], row["predicted_label"]) == ("书记员 2", card["guess"][0])
    assert len(rows) == 14 and str(server.results) not in str(rows)
    assert len(clerk.downloaded(status=["review", "unknown"])) == 5
    assert "书记员 2" in [row["决定人"] for row in clerk.downloaded(language="zh")]
    workbook = clerk.call("GET", "download?to=xlsx")
    assert workbook.content.startswith(b"PK")
    assert workbook.headers["Content-Disposition"].endswith("intake-classified.xlsx")


def test_a_clash_is_shown_and_can_be_overruled_and_undone(clerks):
    first, second = clerks
    card = first.card()
    mine = ok(first.decide(card, A))
    assert ok(first.decide(card, A)) == mine

    clash = second.decide(card, B)
    (theirs,) = clash.json()["clashes"]
    assert refused(clash) == (409, "clash")
    assert (theirs["decided_by"], theirs["labels"]) == ("clerk-1", [A])
    path = f"decisions/{card['record']}"
    assert refused(second.call("DELETE", path)) == (409, "clash")

    number = ok(second.decide(card, B, overrule=True))["number"]
    for _ in range(2):
        left = ok(second.call("DELETE", path, params={"number": number}))
        assert left["decision"]["number"] == mine["number"]
    assert ok(first.call("DELETE", path)) == {"decision": None}
    first.card(skip=card["record"])
    assert first.card(record=card["record"]) == card == first.card()


def test_a_new_class_must_be_confirmed_and_goes_with_its_last_decision(clerks):
    clerk, typo = clerks[0], "topicc,"
    card = clerk.card()
    question = clerk.decide(card, typo)
    assert refused(question) == (409, "new_class") and question.json()["similar"][0] == C
    assert clerk.decide(card, A, B).status_code == 422
    assert ok(clerk.call("GET", "decisions"))["total"] == 0

    ok(clerk.decide(card, typo, new_class=True))
    assert typo in ok(clerk.call("GET", ""))["classes"]
    assert ok(clerk.decide(card))["labels"] == []
    assert typo not in ok(clerk.call("GET", ""))["classes"]
    assert clerk.turn()["left"] == 5


def test_decisions_are_listed_in_pages_from_the_newest(clerks):
    first, second = clerks
    cards = (first.work(lambda _: A, 3) + second.work(lambda _: B, 2))[::-1]
    pages = [ok(first.call("GET", f"decisions?limit=2&offset={at}")) for at in (0, 2, 4, 6)]
    listed = [(each["id"], each["text"]) for page in pages for each in page["decisions"]]
    assert listed == [(card["id"], card["text"]) for card in cards] and pages[0]["total"] == 5
    assert ok(first.call("GET", "decisions?by=clerk-1"))["total"] == 3


def test_a_decision_needs_a_persons_name_and_a_record_of_these_results(clerks, server):
    clerk = clerks[0]
    card = clerk.card()
    for name in ("", " ", "model:x", "Model", "a\0b", "x" * 101):
        assert refused(Clerk(server, name, clerk.results).decide(card, A)) == (422, "no_name")
    assert clerk.decide({"record": f"r{'0' * 16}"}, A).status_code == 404
    assert Clerk(server, "clerk-1", "listed").decide(card, A).status_code == 404


def test_an_audit_is_blind_and_gives_a_report_and_a_threshold(server):
    clerk, records = Clerk(server, "clerk-1"), [*clear(200), *doubtful(10)]
    clerk.upload(sheet(records))
    assert ok(clerk.call("GET", "report"))["accuracy"] is None
    assert clerk.call("PUT", "threshold", json={}).status_code == 422
    assert ok(clerk.call("POST", "audit", json={"size": 40}))["audit"] == {"size": 40, "decided": 0}

    truth = {id: label for id, _, label in records}
    cards = clerk.work(lambda card: truth[card["id"]], queue="audit")
    assert len(cards) == 40
    assert all(c["blind"] and not (c["guess"] or c["choices"] or c["status"]) for c in cards)
    report = ok(clerk.call("GET", "report?precision=0.8"))
    assert report["sample"]["used"] == 40 and report["accuracy"]["estimate"] > 0.8
    following = ok(clerk.call("PUT", "threshold", json={"precision": 0.8}))["threshold"]
    assert following == {"confidence": report["threshold"]["confidence"], "precision": 0.8}
    assert ok(clerk.call("DELETE", "threshold"))["threshold"] is None
    unknown = clerk.call("GET", "report?by=region")
    assert unknown.status_code == 422 and "/" not in unknown.json()["detail"]


def test_runners_up_stay_under_the_parent_that_a_record_came_with(tmp_path):
    with serving_lightly(fitted(nested=True), tmp_path) as server:
        clerk = Clerk(server, "clerk-1")
        clerk.upload(f"id,text,Parent\n1,{A}0 {B}0 {C}0 {C}1 {C}2,{CIVIL}\n")
        card = clerk.card()
        assert card["parent"] == CIVIL
        assert {choice["label"] for choice in card["choices"]} == {PATHS[A], PATHS[B]}
        assert ok(clerk.decide(card, B))["labels"] == [PATHS[B]]


def test_errors_come_in_the_requests_language(clerks):
    clerk = clerks[0]
    for method, path, body in (
        ("GET", "/v1/classifiers/absent", None),
        ("POST", "/v1/classify", {}),
        ("POST", "/v1/preview?filename=a.exe", None),
    ):
        english = clerk.call(method, path, json=body).json()["detail"]
        chinese = clerk.call(method, path, json=body, headers=CHINESE).json()["detail"]
        assert english.isascii() and chinese.endswith("。")


def test_two_replicas_on_s3_share_out_an_upload_and_deleting_it_leaves_nothing(s3_bucket):
    with serving_lightly(fitted(), s3_bucket) as one, serving_lightly(fitted(), s3_bucket) as two:
        first = Clerk(one, "clerk-1")
        upload = first.upload(sheet(clear(4), doubtful(9)))["id"]
        card, moved = first.card(), Clerk(two, "clerk-1", upload)
        ok(moved.decide(card, A))  # This replica has shown no card yet.
        assert moved.card() == first.card() != card

        def work(server, name):
            return Clerk(server, name, upload).work(lambda _: B)

        with ThreadPoolExecutor(3) as threads:
            shares = list(threads.map(work, (one, two, two), ("clerk-1", "clerk-2", "clerk-3")))
        ids = [each["id"] for share in shares for each in share]
        assert len(ids) == len(set(ids)) == 8
        rows = read_results(f"{s3_bucket}/_uploads/{upload}/results").to_pylist()
        assert sorted(row["label"] for row in rows if row["decided_by"]) == [A, *[B] * 8]

        ok(first.call("DELETE", ""))
        assert moved.decide(card, B).status_code == 404
        assert not Location.of(f"{s3_bucket}/_uploads").list_files()


def test_a_nightly_run_during_a_review_keeps_the_place_and_the_decisions(tmp_path):
    inbox, results, records = tmp_path / "inbox", tmp_path / "results", list(doubtful(9))
    inbox.mkdir()
    (inbox / "monday.csv").write_text(sheet(records[:4]))
    (inbox / "mistake.csv").write_text(sheet(records[4:6]))
    BulkJob(inbox, results).run(fitted())
    with serving_lightly(fitted(), tmp_path / "store", review={"夜间": str(results)}) as server:
        clerk = Clerk(server, "clerk-1", "夜间")
        (listed,) = ok(clerk.call("GET", "/v1/results"))["results"]
        assert (listed["kind"], listed["classifier"]) == ("nightly", "default")
        assert clerk.call("DELETE", "").status_code == 409
        cards = {}
        while (card := clerk.card(skip=list(cards.values())[-1]["record"] if cards else None)) and (
            card["id"] not in cards
        ):
            cards[card["id"]] = card
        ok(clerk.decide(cards["D-0"], B))
        held = clerk.card(record=cards["D-1"]["record"])

        def decide_meanwhile(_):
            ok(clerk.decide(cards["D-2"], C))

        (inbox / "mistake.csv").unlink()
        (inbox / "tuesday.csv").write_text(sheet(records[6:]))
        BulkJob(inbox, results, prune=True, force=True).run(fitted(), decide_meanwhile)

        assert clerk.decide(cards["D-4"], A).status_code == 404
        rest = clerk.work(lambda _: A)
    assert rest[0] == held and {card["id"] for card in rest} == {f"D-{n}" for n in (1, 3, 6, 7, 8)}
    labels = {row["id"]: row["label"] for row in read_results(results).to_pylist()}
    assert labels == {"D-0": B, "D-2": C} | {card["id"]: A for card in rest}
    assert not files_with(records[3][1], tmp_path / "store")
