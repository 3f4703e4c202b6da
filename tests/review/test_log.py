from concurrent.futures import ThreadPoolExecutor
from random import Random

import pyarrow as pa
import pytest

from masm_ray import MasmError
from masm_ray.results import log as log_files
from masm_ray.results.decisions import ClashError, Decision, DecisionLog
from masm_ray.results.rules import Audit
from masm_ray.storage import Location


def decision(number, *labels):
    return Decision(f"r{number:016x}", str(number), labels, f"text {number}")


def standing(log):
    return {row["id"]: (row["labels"], row["decided_by"]) for row in log.read().current.to_pylist()}


@pytest.fixture
def folder(tmp_path):
    return Location.of(tmp_path)


@pytest.mark.parametrize("seed", range(3))
def test_what_counts_is_the_latest_that_stands_and_a_persons_before_a_models(folder, seed):
    rng, logs = Random(seed), [DecisionLog(folder), DecisionLog(folder)]
    stacks = {number: {"person": [], "model": []} for number in range(5)}
    for _ in range(60):
        log, number, label = rng.choice(logs), rng.randrange(5), rng.choice("abc")
        people, models = stacks[number].values()
        match rng.choice(["clerk-1", "clerk-2", "model:m", "withdraw"]):
            case "withdraw":
                assert log.withdraw([decision(number).record], "clerk-1") == bool(people or models)
                del (people or models)[-1:]
            case "model:m":
                is_new = not people and models[-1:] != [([label], "model:m")]
                assert log.decide([decision(number, label)], "model:m") == is_new
                models += [([label], "model:m")] * is_new
            case by:
                is_new = not people or people[-1][0] != [label]
                assert log.decide([decision(number, label)], by, overrule=True) == is_new
                people += [([label], by)] * is_new
        tops = {str(n): (each["person"] or each["model"])[-1:] for n, each in stacks.items()}
        assert standing(rng.choice(logs)) == {id: top[0] for id, top in tops.items() if top}
    assert len(folder.list_files()) <= 16


@pytest.mark.parametrize("store", ["disk", "s3"])
def test_writers_at_once_lose_nothing_and_only_one_wins_a_record(store, folder, request):
    folder = Location.of(request.getfixturevalue("s3_bucket")) if store == "s3" else folder

    def work(clerk):
        log = DecisionLog(folder)
        for number in range(8):
            log.decide([decision(100 * clerk + number, "a")], f"clerk-{clerk}")
        try:
            return log.decide([decision(0, f"class {clerk}")], f"clerk-{clerk}")
        except ClashError:
            return 0

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(work, range(1, 5))) == 1
    assert DecisionLog(folder).read().events["number"].to_pylist() == list(range(1, 34))


def test_a_slow_writer_that_takes_a_freed_number_writes_again(folder, monkeypatch):
    slow, write = DecisionLog(folder), log_files.LogFiles._write

    def overtaken(*arguments):
        monkeypatch.undo()
        for number in range(1, 40):
            DecisionLog(folder).decide([decision(number, "a")], "clerk-2")
        write(*arguments)

    monkeypatch.setattr(log_files.LogFiles, "_write", overtaken)
    assert slow.decide([decision(0, "b")], "clerk-1") == 1
    assert len(standing(DecisionLog(folder))) == len(slow.read().events) == 40


def test_a_clash_records_nothing_and_says_who_decided_what(folder):
    log = DecisionLog(folder)
    log.decide([decision(1, "a")], "clerk-1")
    with pytest.raises(ClashError, match="such as 1, which clerk-1 gave 'a'"):
        log.decide([decision(2, "b"), decision(1, "b")], "clerk-2")
    assert standing(log) == {"1": (["a"], "clerk-1")}


def test_examples_have_their_origin_and_todays_names_and_no_audited_record(folder):
    log = DecisionLog(folder)
    log.decide([decision(1, "a"), decision(2, "b"), decision(3, "c"), decision(4)], "clerk-1")
    log.decide([decision(5, "a", "d")], "Model")
    log.add_audit(Audit([decision(2).record], 1, ""))
    log.rename_class("a", "d", "clerk-1")
    log.rename_class("c", None, "clerk-1")
    assert [e[:3] for e in log.examples()] == [
        ("text 1", ("d",), "person"),
        ("text 4", (), "person"),
        ("text 5", ("d",), "model"),
    ]
    assert [e.text for e in log.examples(audited=True)] == ["text 2"]


def test_erasing_keeps_the_other_events_and_the_rules(folder):
    log = DecisionLog(folder)
    log.decide([decision(1, "a"), decision(2, "a")], "clerk-1")
    log.rename_class("a", "b", "clerk-1")
    log.erase(pa.array([decision(1).record]))
    assert [e[:2] for e in DecisionLog(folder).examples()] == [("text 2", ("b",))]
    assert len(folder.list_files()) == 1


@pytest.mark.parametrize("harm", [Location.delete, lambda file: file.write_bytes(b"PAR1")])
def test_a_lost_entry_is_an_error_and_not_a_shorter_history(folder, harm):
    for number in range(3):
        DecisionLog(folder).decide([decision(number, "a")], "clerk-1")
    harm(folder.list_files()[1].location)
    with pytest.raises(MasmError, match="damaged or incomplete"):
        DecisionLog(folder).read()


def test_a_newer_format_is_refused(folder, monkeypatch):
    monkeypatch.setattr(log_files, "FORMAT_VERSION", 99)
    DecisionLog(folder).decide([decision(1, "a")], "clerk-1")
    monkeypatch.undo()
    with pytest.raises(MasmError, match="from a newer masm-ray"):
        DecisionLog(folder).read()
