from pathlib import Path

import pytest

from tests.bulk.class_kinds import A, B, about
from tests.cli.test_commands import masm
from tests.llm.stand_in import stand_in, subject_of


def ask(server, budget):
    options = "--llm-model", "judge", "--llm-replies", "replies", "--llm-concurrency", 1
    return masm("decide", "out", "--llm", server.url, "--budget", budget, *options)


def least_confident(desk):
    rows = desk.rows("confidence", "record")
    return sorted(rows, key=rows.get)


def test_the_most_doubtful_undecided_records_get_a_models_decision(desk):
    desk.put("mixed.csv", {f"m{n}": f"{about(A, B)} {n} {A}{n}" for n in range(3)})
    desk.night()
    first, *order = least_confident(desk)
    desk.click(first, A)
    with stand_in(lambda _: {"class": B}) as server:
        assert ask(server, 2) == ask(server, 3) == 0
    texts = {row["id"]: row["text"] for row in desk.export()}
    assert server.records_sent == [texts[id] for id in order[:5]]
    rows = desk.rows("label", "decided_by", "status", "predicted_label")
    assert {id for id in rows if rows[id][:2] == (B, "model:judge")} == set(order[:5])
    assert all(row[2] != "ok" for id, row in rows.items() if id in order[:5] and row[3] != B)
    assert desk.column("decided_by").count("model:judge") == 5
    assert [e.origin for e in desk.log.examples()] == ["person"] + ["model"] * 5


def test_retries_count_against_the_budget_and_what_it_paid_for_is_kept(desk):
    def falters_once(request):
        return "no JSON" if len(server.requests) == 1 else {"class": B}

    with stand_in(falters_once) as server:
        assert ask(server, 4) == 0
    assert (len(server.requests), len(desk.log.read().current)) == (4, 3)


def test_records_that_left_the_input_use_none_of_the_budget(desk):
    desk.put("mixed.csv", {f"m{n}": f"{about(A, B)} {n}" for n in range(9)})
    desk.night()
    Path("in/mixed.csv").unlink()
    with stand_in(lambda _: {"class": B}) as server:
        assert ask(server, 2) == 0
    assert ["filler" in subject_of(request) for request in server.requests] == [True, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--llm http://127.0.0.1:9/v1 --llm-model m", "--llm and --budget"),
        ("sheet.csv", "needs --by"),
        ("sheet.csv --by clerk-1 --withdraw 000", "only one of"),
    ],
)
def test_options_that_do_not_fit_are_refused(desk, options, message):
    assert message in masm("decide", "out", *options.split())
