from collections import Counter
from random import Random

import pytest

from masm_ray import read_results
from masm_ray.bulk import BulkJob
from masm_ray.results.audits import draw_sample
from masm_ray.results.decisions import Decision
from masm_ray.results.review.claims import CLAIM_SECONDS, Claims
from masm_ray.results.review.queue import Line, ReviewQueue
from masm_ray.results.rules import Threshold
from masm_ray.results.settling import settle
from masm_ray.results.snapshot import ResultsSnapshot
from masm_ray.storage import Location
from tests.bulk.class_kinds import A, B, fitted
from tests.serve_app.office import clear, doubtful, files_with, sheet

RECORDS = list(doubtful(24))


@pytest.fixture
def classified(tmp_path):
    """Classifies an inbox with a file for each group of records."""

    def classified(*groups):
        for number, records in enumerate(groups):
            if not (file := tmp_path / f"{number}.csv").exists():
                file.write_text(sheet(records))
        BulkJob(tmp_path / "*.csv", tmp_path / "results", effort="fast").run(fitted())
        return Location.of(tmp_path / "results")

    return classified


def turn(queue, clerk="clerk-1", line=Line.DOUBTFUL):
    return queue.next(clerk, line, patience=60)


def decide_all(queue, line=Line.DOUBTFUL):
    cards = []
    while card := turn(queue, line=line).card:
        cards.append(queue.decide(card.record, (A,), "clerk-1"))
    return cards


def test_the_most_doubtful_come_first_through_many_refills(classified):
    results = classified([*clear(4), *RECORDS[:12]])
    rows = read_results(results).sort_by("confidence").to_pylist()
    queue = ReviewQueue(results, size=4)
    assert turn(queue).left == 12
    assert not files_with(RECORDS[0][1], results)
    cards = decide_all(queue)
    assert [max(card.guess.values()) for card in cards] == [r["confidence"] for r in rows[:-4]]
    assert {(card.id, card.text) for card in cards} == {record[:2] for record in RECORDS[:12]}


@pytest.mark.parametrize("seed", range(3))
def test_clerks_on_two_hosts_never_hold_one_record_and_leave_none(classified, seed):
    results, rng = classified(RECORDS[:10]), Random(seed)
    queues, held, decided = [ReviewQueue(results), ReviewQueue(results)], {}, []
    for _ in range(40):
        queue, clerk = rng.choice(queues), rng.choice("abc")
        if (card := turn(queue, clerk).card) is None:
            assert len(decided) + len(held) == 10
            continue
        assert held.setdefault(clerk, card.record) == card.record not in decided
        assert len(set(held.values())) == len(held)
        action = rng.choice(["look", "skip", "decide", "decide", "undo"])
        if action == "skip":
            queue.skip(held.pop(clerk), clerk)
        elif action == "decide":
            decided.append(queue.decide(held.pop(clerk), (A,), clerk).record)
        elif action == "undo" and decided:
            queue.log.withdraw([record := decided.pop()], clerk)
            if record not in queue.claims.read():
                held[clerk] = queue.show(record, clerk).card.record
            else:
                queue.claims.release(queue.claims.read()[record])


def test_only_one_clerk_takes_over_a_claim_that_has_lapsed(tmp_path):
    now = [0.0]
    one, other = (Claims(Location.of(tmp_path), lambda: now[0]) for _ in range(2))
    assert one.take("r1", "a", None) and one.take("r1", "a", None)
    assert not other.take("r1", "b", None) and not other.take("r1", "b", other.read()["r1"])

    now[0] += CLAIM_SECONDS
    lapsed = one.read()["r1"]
    assert [claims.take("r1", x, lapsed) for claims, x in ((one, "b"), (other, "c"))] == [1, 0]
    assert other.read()["r1"].clerk == "b"
    now[0] += 2 * 24 * 3600
    assert not one.read() and not Location.of(tmp_path).list_files()


def test_records_that_lost_their_text_hide_none_behind_them(classified, tmp_path):
    results = classified(RECORDS[:16], RECORDS[16:22], RECORDS[22:])
    (tmp_path / "0.csv").unlink()
    (tmp_path / "1.csv").write_text(
        sheet([(id, f"{text} edited") for id, text, _ in RECORDS[16:22]])
    )
    queue = ReviewQueue(results, size=2)
    assert {card.id for card in decide_all(queue)} == {"D-22", "D-23"}


def test_a_models_decision_leaves_a_record_to_a_person_with_the_classifiers_guess(classified):
    results = classified(RECORDS[:1])
    card = turn(queue := ReviewQueue(results)).card
    other = A if B in card.guess else B
    queue.log.decide([Decision(card.record, card.id, (other,), card.text)], "model:m")
    assert turn(ReviewQueue(results)).card == card


def test_an_audit_comes_in_its_own_order_and_never_among_the_doubtful(classified):
    results = classified([*clear(6), *RECORDS[:3]], [*clear(6, start=6), *RECORDS[3:6]])
    queue = ReviewQueue(results)
    queue.prepare()
    sample = draw_sample(results, 12).records
    assert not {card.record for card in decide_all(queue)} & set(sample)
    cards = decide_all(queue, Line.AUDIT)
    assert [card.record for card in cards] == sample
    assert all(card.blind and not card.guess for card in cards)


def test_counts_that_are_kept_up_to_date_are_those_of_a_new_scan(classified):
    classified(RECORDS[:3])
    results, rng = classified(RECORDS[:3], [*clear(3), ("E-1", "")]), Random(0)
    queue, rows = ReviewQueue(results), read_results(results, ["record", "id"]).to_pylist()
    for step in range(16):
        row = rng.choice(rows)
        if step == 5:
            queue.log.follow(Threshold(fitted().version, 0.0, 0.9))
        elif step == 10:
            settle(results)
        elif rng.random() < 0.3:
            queue.log.withdraw([row["record"]], "a")
        else:
            queue.log.decide([Decision(*row.values(), rng.choice([(), (A,)]), None)], "a")
        statuses, _ = queue.statuses.count(ResultsSnapshot(results))
        assert statuses == Counter(read_results(results, ["status"])["status"].to_pylist())


def test_a_record_that_is_decided_and_released_just_before_its_claim_is_not_shown(
    classified, monkeypatch
):
    results = classified(RECORDS[:2])
    slow, other = ReviewQueue(results), ReviewQueue(results)
    take, decided = slow.claims.take, []

    def overtaken(record, *arguments):
        if not decided:
            decided.append(other.decide(record, (A,), "clerk-2").record)
        return take(record, *arguments)

    monkeypatch.setattr(slow.claims, "take", overtaken)
    assert turn(slow).card.record not in decided
