"""An OpenAI-compatible server on loopback, whose faults a test chooses."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.toy import TOPICS

TWINS = dict(zip(TOPICS[:6], TOPICS[6:12], strict=True))


class Raw(NamedTuple):
    """A whole HTTP response, in place of a reply's content."""

    status: int
    body: object = None
    headers: dict = {}  # noqa: RUF012


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return Raw(200, {"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 3}})


def fields_of(request):
    return request["response_format"]["json_schema"]["schema"]["properties"]


def subject_of(request):
    """The record, or the name of the class to write for."""
    return json.JSONDecoder().raw_decode(request["messages"][-1]["content"])[0]


def expert(request):
    """A model that knows the toy corpus, and that each class has a second topic: see `TWINS`."""
    subject, fields = subject_of(request), fields_of(request)
    if "class" in fields:
        names = [name for name in fields["class"]["enum"] if name in TWINS]
        found = (name for name in names if name in subject or TWINS[name] in subject)
        return {"class": next(found, "none of these")}
    topics = [subject, TWINS[subject]] * fields["records"]["minItems"]
    records = [
        f"{topic}{n % 3} imagined {topic}{n // 3 % 3} {n}"
        for n, topic in enumerate(topics[: len(topics) // 2])
    ]
    return {"description": f"about {subject}0 {subject}1 {subject}2", "records": records}


class StandIn(ThreadingHTTPServer):
    """`answer` takes a request's body, and gives an object, a text or a `Raw`."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.requests, self.headers = answer, [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    @property
    def records_sent(self):
        return [subject_of(r) for r in self.requests if "class" in fields_of(r)]

    def handle_error(self, *_):
        """A client that has given up closes its connection."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append(self.headers)
        reply = self.server.answer(request)
        if not isinstance(reply, Raw):
            reply = completion(reply if isinstance(reply, str) else json.dumps(reply))
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def stand_in(answer=expert):
    with StandIn(answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
