"""Fits with a language model, through Python and the commands."""

import json
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from masm_ray import LLM, Classifier, MasmError, read_results
from masm_ray.notices import notices_sent_to
from masm_ray.records import Origin
from tests.cli.test_commands import column, masm
from tests.llm.stand_in import TWINS, Raw, expert, fields_of, subject_of
from tests.toy import TOPICS, toy_model, toy_pairs, write_rows

CLASSES = TOPICS[:6]
EXAMPLES = [(f"{text} confidential", label) for text, label in toy_pairs(2, 6)]
CORPUS = [f"{text} confidential" for text, _ in toy_pairs(30, 12, seed=1)]
# Half of the records are on a class's second topic, which only the language model knows of.
CLASS_OF = {twin: name for name, twin in TWINS.items()}
TEST = [(text, CLASS_OF.get(topic, topic)) for text, topic in toy_pairs(25, 12, seed=2)]


def fit(server, examples=EXAMPLES, corpus=CORPUS, said=None, **options):
    tell = (said if said is not None else []).append
    llm = server and LLM(server.url, "m", **options)
    with notices_sent_to(tell):
        return Classifier.fit(examples, corpus, CLASSES, model=toy_model(), llm=llm, report=tell)


def accuracy(classifier):
    answers = classifier.predict([text for text, _ in TEST])["label"].to_pylist()
    return sum(answer == label for answer, (_, label) in zip(answers, TEST, strict=True)) / len(
        TEST
    )


def origins(classifier):
    return Counter(row.origin for row in classifier.examples.rows)


def labeller_only(request):
    return expert(request) if "class" in fields_of(request) else {"description": "Unknown."}


def labeller(choose):
    return lambda r: {"class": choose(r)} if "class" in fields_of(r) else expert(r)


@pytest.fixture
def office(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy_model().save("model")
    write_rows(Path("examples.jsonl"), [{"text": text, "label": label} for text, label in EXAMPLES])
    write_rows(Path("records.jsonl"), [{"text": text} for text in CORPUS])
    Path("classes.csv").write_text("label,description\ntopica,Our own words\n")
    with Path("classes.csv").open("a") as file:
        file.writelines(f"{name},\n" for name in CLASSES[1:])


@pytest.mark.parametrize(
    "command",
    [
        "fit examples.jsonl --corpus records.jsonl --labels classes.csv --model model",
        "classify records.jsonl --examples examples.jsonl --labels classes.csv --model model",
        "describe classes.csv --corpus records.jsonl --language English",
        "describe examples.jsonl",
    ],
)
def test_no_record_or_example_is_sent_without_llm_labels(server, office, command):
    llm = ("--llm", server.url, "--llm-model", "m", "--about", "letters to a mayor")
    assert masm(*command.split(), "--out", "out", *llm) == 0
    sent = json.dumps(server.requests) + str(list(map(dict, server.headers)))
    assert len(server.requests) == len(CLASSES) and "letters to a mayor" in sent
    assert ("Our own words" in sent) == ("classes.csv" in command)
    words = {word for text in CORPUS + [text for text, _ in EXAMPLES] for word in text.split()}
    assert not [word for word in words - {*CLASSES} if word in sent]


def test_describe_takes_no_records_for_descriptions(server, office):
    write_rows(Path("cases.jsonl"), [{"description": text, "label": c} for text, c in EXAMPLES])
    llm = ("--llm", server.url, "--llm-model", "m")
    assert "may be records" in masm("describe", "cases.jsonl", "--out", "out", *llm)
    assert not server.requests


def test_writing_helps_and_is_no_evidence_of_accuracy(server):
    described = fit(server, None)
    assert origins(described) == {Origin.INVENTED: 11 * len(CLASSES)}
    assert accuracy(described) > 0.9 > 0.75 > accuracy(fit(None, None))
    assert (described.quality.tested, described.quality.accuracy) == (0, None)


def test_it_writes_in_the_corpuss_language(server):
    fit(
        server,
        corpus=[f"我的房东第{number}次拒绝退还押金，请问应该怎么办？" for number in range(5)],
    )
    assert '"Simplified Chinese"' in server.requests[0]["messages"][0]["content"]


def test_it_labels_as_many_records_as_asked_after_a_check_and_they_teach(server):
    server.answer, said = labeller_only, []
    taught = fit(server, said=said, labels=90)
    checked, records = server.records_sent[:12], server.records_sent[12:]
    assert {*checked} == {text for text, _ in EXAMPLES}
    assert len(records) == len({*records} & {*CORPUS}) == 90
    assert any("got 12 of 12 examples right" in line for line in said)
    assert origins(taught)[Origin.MODEL] > 80 and taught.quality.tested == 12
    assert accuracy(taught) > accuracy(fit(None)) + 0.2


def test_the_records_it_chooses_are_those_unlike_the_examples(server):
    server.answer = labeller_only
    fit(server, labels=30)
    assert sum(any(twin in text for twin in CLASS_OF) for text in server.records_sent[12:]) > 24


def test_an_interrupted_fit_pays_nothing_twice_and_gives_the_same_classifier(server, tmp_path):
    whole = fit(server, labels=40, replies=tmp_path / "whole")
    calls, server.requests = len(server.requests), []
    for _ in range(2):
        with pytest.raises(MasmError, match="budget"):
            fit(server, labels=40, budget=25)
    assert fit(server, labels=40, budget=25).version == whole.version
    assert len(server.requests) == calls == 6 + 12 + 40


def test_none_of_these_makes_no_example(server):
    strays, said = [f"{text} confidential" for text, _ in toy_pairs(10, 14, seed=3)[120:]], []
    fitted = fit(server, corpus=CORPUS[::4] + strays, said=said, labels=1_000)
    assert any("labelled 90 records, and said that 20 more fit none" in line for line in said)
    assert not {*strays} & {*fitted.examples.texts}


def test_a_labeller_that_guesses_is_sent_no_record(server):
    rng, said = Random(0), []
    server.answer = labeller(lambda _: rng.choice(CLASSES))
    guessing = fit(server, said=said, labels=90, concurrency=1)
    assert any("so it is sent no corpus records" in line for line in said)
    assert len(server.records_sent) == 12 and guessing.version == fit(server).version


@pytest.mark.parametrize(
    "choose", [lambda r: Random(subject_of(r)).choice(CLASSES), lambda r: "topica"]
)
def test_with_no_examples_to_check_it_on_it_is_stopped_and_left_out(server, choose):
    server.answer, said = labeller(choose), []
    fitted = fit(server, None, said=said, labels=360)
    assert (sent := len(server.records_sent)) <= 180 and Origin.MODEL not in origins(fitted)
    assert f"The {sent} model-labelled texts do not help, so they are left out." in said


def test_labelling_needs_a_corpus(server):
    with pytest.raises(MasmError, match="give a corpus"):
        fit(server, corpus=None, labels=5)
    assert not server.requests


def test_a_dead_server_leaves_the_earlier_classifier(server, office):
    command = ("fit", "examples.jsonl", "--model", "model", "--out", "classifier")
    assert masm(*command) == 0
    version, server.answer = Classifier.load("classifier").version, lambda _: Raw(404)
    assert "HTTP status 404" in masm(*command, "--llm", server.url, "--llm-model", "m")
    assert Classifier.load("classifier").version == version


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--llm-labels 5", "--llm-labels needs a server's address"),
        ("--about letters", "--about needs a server's address"),
        ("--llm http://127.0.0.1:1/v1", "needs the model's name"),
    ],
)
def test_an_option_is_never_ignored(office, options, cause):
    assert cause in masm("fit", "examples.jsonl", "--out", "out", *options.split())


def test_describe_writes_files_that_fit_takes_and_never_replaces_them(server, office):
    def with_a_formula(request):
        return expert(request) | {"description": f"=SUM({subject_of(request)})"}

    server.answer, llm = with_a_formula, ("--llm", server.url, "--llm-model", "m")
    assert masm("describe", "classes.csv", "--out", "described", *llm) == 0
    assert column("described/descriptions.csv", "description")[:2] == [
        "Our own words",
        "'=SUM(topica)",
    ]
    assert "may have been edited" in masm("describe", "classes.csv", "--out", "described", *llm)
    files = ("described/invented.csv", "--labels", "described/descriptions.csv")
    assert masm("fit", *files, "--model", "model", "--out", "classifier") == 0
    fitted = Classifier.load("classifier")
    assert fitted.examples.descriptions == ["Our own words", *[None] * 5]
    assert origins(fitted) == {Origin.INVENTED: 11 * len(CLASSES)}


def test_without_a_server_describe_writes_a_prompt_and_fit_takes_the_reply(office):
    assert masm("describe", "classes.csv", "--out", ".", "--about", "letters to a mayor") == 0
    prompt = Path("prompt.txt").read_text()
    assert all(f'"{name}"' in prompt for name in CLASSES) and "letters to a mayor" in prompt
    assert "no reply" in masm("fit", "prompt.txt", "--out", "classifier")
    parts = (
        f"**CLASS:** {name.title()}\nDESCRIPTION: {name}1.\nINVENTED: {name}0 {TWINS[name]}2.\n"
        for name in CLASSES
    )
    chat = f"{prompt}\nOf course!\n```\n" + "\n".join(parts) + "```\nAnything else?"
    Path("reply.txt").write_text(chat, "utf-16")
    given = ("examples.jsonl", "reply.txt", "--labels", "classes.csv", "--model", "model")
    assert masm("fit", *given, "--out", "classifier") == 0
    fitted = Classifier.load("classifier")
    assert fitted.classes == CLASSES
    assert origins(fitted) == {Origin.PERSON: 12, Origin.INVENTED: 12}


def test_a_nightly_run_asks_once_and_does_not_mix_classifiers(server, office, capsys):
    night = "classify records.jsonl --examples examples.jsonl --model model --out results"
    llm = ("--llm-model", "m", "--llm-labels", 20)
    assert masm(*night.split(), "--llm", server.url, *llm) == 0
    assert f"examples to 127.0.0.1:{server.server_port}" in capsys.readouterr().err
    assert len(read_results("results")) == len(CORPUS) and len(server.records_sent) == 32
    with Path("records.jsonl").open("a") as file:
        file.write('{"text": "topicb1 topicb2"}\n')
    server.answer, server.requests = None, []
    assert masm(*night.split(), "--llm", server.url, *llm) == 0
    assert len(read_results("results")) == len(CORPUS) + 1 and not server.requests
    assert masm(*night.split()) == 4
