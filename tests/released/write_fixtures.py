"""Writes the folder 5b7730f/: one of each stored format, as that release saved it.

The files stand for what users already have, so never write them again to make a test pass. To see
how they were made, move the folder away and run this with that commit's code:

    git worktree add ../released 5b7730f
    PYTHONPATH=$(realpath ../released) python tests/released/write_fixtures.py

It starts Ray, and it creates and removes /srv/inbox, since results name their inputs by full path.
"""

import csv
import json
import shutil
import subprocess
import sys
from contextlib import chdir, suppress
from pathlib import Path
from unittest.mock import patch

import torch
from tokenizers import BertWordPieceTokenizer
from transformers import BertConfig, BertModel

import masm_ray
from masm_ray import Classifier, Effort, read_results
from masm_ray.cluster import connect
from masm_ray.model import Model
from masm_ray.training.job import TrainingJob
from tests.serve_app.server import serving
from tests.toy import FILLERS, TOPICS, toy_rows, write_rows, write_vectors

COMMIT = "5b7730f"
INBOX = Path("/srv/inbox")
CLASSES = TOPICS[:4]
QUICK = {"validate_every": 10, "validation_episodes": 20, "patience": 100}
TRAININGS = {
    "words": {"vectors": "inputs/words.vec", "settings": QUICK | {"filters": 4, "outputs": 16}},
    "bert": {"encoder": "inputs/tiny-bert", "settings": QUICK | {"learning_rate": 0.003}},
}


def main():
    code = Path(masm_ray.__file__).parent
    commit = subprocess.check_output(["git", "-C", code, "rev-parse", "HEAD"], text=True)
    if not commit.startswith(COMMIT):
        sys.exit(f"{code} is not at commit {COMMIT}: put a checkout of it first on PYTHONPATH.")
    print(f"Writing with {code}")
    folder = Path(__file__).resolve().parent / COMMIT
    folder.mkdir()
    with chdir(folder):
        write_inputs()
        with connect(None, logical_cpus=2):
            for kind in TRAININGS:
                write_model_and_checkpoint(kind)
        for kind in TRAININGS:
            write_classifier(kind)
        write_nightly_results()
        write_answers_and_corrections()
        write_experiment()
        with connect(None, logical_cpus=2):
            for method in ("masm", "meta-sn"):
                write_masm(method)


def write_inputs():
    Path("inputs").mkdir()
    write_rows(Path("inputs/toy.jsonl"), toy_rows(each=20))
    write_vectors(Path("inputs/words.vec"))
    splits = {"train": TOPICS[:8], "val": TOPICS[8:11], "test": TOPICS[11:]}
    write_json("inputs/toy.splits.json", splits)
    write_csv("inputs/examples.csv", ["text", "label"], labelled(each=4, seed=1))
    # Records of other kinds give the student doubts, so that `balanced` asks the teacher too.
    others = [row["text"] for row in toy_rows(each=2, seed=2) if row["label"] not in CLASSES]
    write_csv("inputs/corpus.csv", ["text"], [[text] for text in texts(each=20, seed=2) + others])
    write_tiny_bert(Path("inputs/tiny-bert"))


def write_tiny_bert(folder):
    """Random weights, laid out as the default encoders are."""
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *FILLERS]
    words += [f"{topic}{ending}" for topic in TOPICS for ending in ("", 0, 1, 2)]
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(words),
        hidden_size=32,
        intermediate_size=32,
        num_attention_heads=2,
        num_hidden_layers=1,
        max_position_embeddings=64,
    )
    BertModel(config, add_pooling_layer=False).save_pretrained(folder)
    vocabulary = {word: number for number, word in enumerate(words)}
    BertWordPieceTokenizer(vocabulary).save(str(folder / "tokenizer.json"))
    modules = [
        {"idx": number, "name": str(number), "path": path, "type": f"sentence_transformers.{name}"}
        for number, (path, name) in enumerate(
            [("", "models.Transformer"), ("1_Pooling", "models.Pooling")]
        )
    ]
    write_json(folder / "modules.json", modules)
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": 64})
    pooling = {"word_embedding_dimension": 32, "pooling_mode_mean_tokens": True}
    write_json(folder / "1_Pooling/config.json", pooling)


def write_model_and_checkpoint(kind):
    """The same training twice: to its end at step 40, and stopped after step 20."""

    def train(out, steps):
        options = TRAININGS[kind] | {"settings": TRAININGS[kind]["settings"] | {"max_steps": steps}}
        return options, TrainingJob("inputs/toy.jsonl", out, **options).run(gpu=False)

    options, outcome = train(f"models/{kind}", 40)
    write_json(f"expected/training-{kind}.json", {"options": options, "curve": outcome.curve})
    # A checkpoint does not hold max_steps, so this leaves what Ctrl-C after step 20 would.
    with patch.object(Model, "save", side_effect=KeyboardInterrupt), suppress(KeyboardInterrupt):
        train(f"unfinished/{kind}", 20)


def write_classifier(kind):
    out, inputs = f"classifiers/{kind}", ("inputs/examples.csv", "--corpus=inputs/corpus.csv")
    masm("fit", *inputs, f"--model=models/{kind}", f"--out={out}")
    classifier = Classifier.load(out)
    asked = [f"{topic}0 {topic}1 {topic}2" for topic in CLASSES]
    doubtful = "topicc1 and then many more words which no record in the corpus has ever had in it"
    asked += [*texts(each=3, seed=3), doubtful, "?"]
    answers = {effort: classifier.predict(asked, effort).to_pylist() for effort in Effort}
    assert {"student", "teacher"} < {row["answered_by"] for row in answers["balanced"]}
    vectors = Model.load(f"models/{kind}").encoder.embed(asked[:4]).tolist()
    write_json(f"expected/model-{kind}.json", {"texts": asked[:4], "vectors": vectors})
    facts = {"version": classifier.version, "texts": asked, "answers": answers}
    write_json(f"expected/classifier-{kind}.json", facts)


def write_masm(method):
    """A model, a classifier and an unfinished run of a method that now has other weights."""
    settings = QUICK | {"filters": 4, "outputs": 16, "shots": 2, "hard_episodes": False}
    TRAININGS[method] = {"method": method, "vectors": "inputs/words.vec", "settings": settings}
    write_model_and_checkpoint(method)
    write_classifier(method)


def write_nightly_results():
    """A CSV with ids and a letter arrive on the first night, a CSV without ids on the second."""
    options = ("--examples=inputs/examples.csv", "--model=models/words", "--out=office/results")
    INBOX.mkdir()
    try:
        cases = [[f"C-{number:03d}", text] for number, text in enumerate(texts(10, seed=4), 1)]
        cases[6][1] = ""
        write_csv(INBOX / "cases.csv", ["id", "text"], cases)
        (INBOX / "letters").mkdir()
        (INBOX / "letters/17.txt").write_text("filler1 topicb0 filler2.\ntopicb1 filler3.\n")
        masm("classify", INBOX, *options)
        write_csv(INBOX / "calls.csv", ["text"], [[text] for text in texts(each=2, seed=5)])
        masm("classify", INBOX, *options)
        shutil.copytree(INBOX, "office/inbox")
    finally:
        shutil.rmtree(INBOX)
    write_json("expected/nightly-results.json", read_results("office/results").to_pylist())


def write_answers_and_corrections():
    """The last request is a retry, so its rows are in both the merged file and the part."""
    examples = [{"text": text, "label": label} for text, label in labelled(each=2, seed=6)]
    corrections = {
        "default": [{"text": "topice0 topice1 filler1", "label": "topice"}],
        "desk": [
            {"text": examples[0]["text"], "label": "topicb"},
            {"text": "topicf0 topicf1 纠纷", "label": "劳动争议"},
        ],
    }
    first, second, third, fourth = texts(each=1, seed=7)
    with serving(
        Path("classifiers/words").resolve(), Path("endpoint").resolve(), "--store-text"
    ) as server:

        def retried():
            records = ({"id": "A-1", "text": first}, {"id": 2, "text": ""})
            server.classify(*records, headers={"Idempotency-Key": "once"}).raise_for_status()

        server.http.put("/v1/classifiers/desk", json={"examples": examples}).raise_for_status()
        retried()
        server.classify(second, third).raise_for_status()
        server.classify(fourth, classifier="desk").raise_for_status()
        masm("compact", "endpoint")
        retried()
        for name, each in corrections.items():
            for correction in each:
                path = f"/v1/classifiers/{name}/corrections"
                server.http.post(path, json=correction).raise_for_status()
    write_json("expected/corrections.json", corrections)
    write_json("expected/endpoint-answers.json", read_results("endpoint").to_pylist())


def write_experiment():
    options = ["--method=proto", "--method=avg", "--shots=1", "--episodes=20", "--set=max_steps=5"]
    masm(
        "experiment",
        "inputs",
        "--out=experiment",
        "--vectors=inputs/words.vec",
        *options,
        "--no-ray",
    )
    for plot in list(Path("experiment").glob("*.png")):
        plot.unlink()  # large, and drawn afresh by every run
    write_json("expected/experiment-options.json", options)


def labelled(each, seed):
    return [[row["text"], row["label"]] for row in toy_rows(each, seed) if row["label"] in CLASSES]


def texts(each, seed):
    return [text for text, _ in labelled(each, seed)]


def masm(*arguments):
    subprocess.run([sys.executable, "-m", "masm_ray.cli", *arguments], check=True)


def write_csv(path, header, rows):
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def write_json(path, content):
    Path(path).parent.mkdir(exist_ok=True)
    text = json.dumps(content, ensure_ascii=False, indent=1, default=str)
    Path(path).write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
