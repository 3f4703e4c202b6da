"""Toy records, and a clerk who works through the API."""

import csv
import io
from itertools import islice, product
from urllib.parse import quote

from masm_ray.storage import Location
from tests.bulk.class_kinds import PATHS

TOPICS = list(PATHS)


def clear(count, start=0):
    """(id, text, label) of records that the toy classifiers are sure of."""
    for number in range(start, start + count):
        topic = TOPICS[number % len(TOPICS)]
        fillers = f"filler{number % 40} filler{number // 40 % 40}"
        yield f"C-{number}", f"{topic}0 {topic}1 {topic}2 {fillers}", topic


def doubtful(count):
    """As `clear`, but each text is about all four topics. Its label is the first of them."""
    for number, endings in enumerate(islice(product(range(3), repeat=4), count)):
        words = [f"{topic}{ending}" for topic, ending in zip(TOPICS, endings, strict=True)]
        yield f"D-{number}", " ".join(words), TOPICS[0]


def sheet(*groups, header="id,text"):
    rows = (f"{id},{text}" for group in groups for id, text, *_ in group)
    return "\n".join([header, *rows, ""])


def files_with(text, folder):
    return [f for f in Location.of(folder).list_files() if text.encode() in f.location.read_bytes()]


def ok(answer):
    assert answer.is_success, answer.text
    return answer.json() if answer.content else None


def refused(answer):
    """Its status and its code."""
    return answer.status_code, answer.json().get("code")


class Clerk:
    def __init__(self, server, name, results=None):
        self.http, self.name, self.results = server.http, name, results

    def call(self, method, path, **options):
        """A `path` that does not start with a slash is under the clerk's results."""
        path = path if path.startswith("/") else f"/v1/results/{self.results}/{path}".rstrip("/")
        headers = {"X-Clerk": quote(self.name)} | options.pop("headers", {})
        return self.http.request(method, path, headers=headers, **options)

    def upload(self, content, filename="intake.csv", **query):
        params = {"filename": filename, **query}
        made = ok(self.call("POST", "/v1/results", params=params, content=content))
        self.results = made["id"]
        return made

    def downloaded(self, **query):
        answer = self.call("GET", "download", params=query)
        assert answer.status_code == 200, answer.text
        return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))

    def turn(self, **body):
        while (turn := ok(self.call("POST", "next", json=body)))["preparing"]:
            pass
        return turn

    def card(self, **body):
        return self.turn(**body)["card"]

    def decide(self, card, *labels, **options):
        return self.call("PUT", f"decisions/{card['record']}", json={"labels": labels, **options})

    def work(self, label_of, most=None, **body):
        """Decide cards until there is none, or `most` are done. Returns them."""
        done = []
        while len(done) != most and (card := self.card(**body)):
            ok(self.decide(card, label_of(card)))
            done.append(card)
        return done
