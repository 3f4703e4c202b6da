"""A proxy between the client and the real S3 server, to inject faults and other stores' habits."""

import http.client
import http.server
import threading
from contextlib import closing, contextmanager
from typing import NamedTuple


class Refusal(NamedTuple):
    """An error as S3 words it."""

    status: int
    code: str = ""
    message: str = ""


class _Relay(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # Or each upload waits a second for "100 Continue".

    def relay(self):
        self.close_connection = True
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        faults = self.server.faults.get(self.command)
        fault = faults.pop(0) if faults else self.server.rule(self)
        if isinstance(fault, Refusal):
            self._refuse(fault)
            return
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.upstream_port)) as server:
            server.request(self.command, self.path, sent, dict(self.headers))
            answer = server.getresponse()
            body = answer.read()
        if answer.status == 404 and self.server.hides_missing_keys:
            self._refuse(Refusal(403, "AccessDenied", "Access Denied"))
        elif fault != "lose the answer":
            self.send_response_only(answer.status)
            self.send_header("Connection", "close")
            for name, value in answer.getheaders():
                if name.lower() not in ("transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body[:2] if fault == "cut the body" else body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def _refuse(self, refusal):
        self.send_response_only(refusal.status)
        self.send_header("Connection", "close")
        self.end_headers()
        if self.command != "HEAD":
            error = (
                f"<Error><Code>{refusal.code}</Code><Message>{refusal.message}</Message></Error>"
            )
            self.wfile.write(error.encode())

    def log_message(self, *arguments):
        pass


class Proxy(http.server.ThreadingHTTPServer):
    """`faults` has, for each HTTP method, what befalls its next requests. `rule` decides the rest.

    With `hides_missing_keys` it answers 403 for 404, as AWS does unless it may list the bucket.
    """

    request_queue_size = 64

    def __init__(self, upstream_port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream_port, self.url = upstream_port, f"http://127.0.0.1:{self.server_port}"
        self.reset()

    def reset(self):
        self.faults, self.rule, self.hides_missing_keys = {}, lambda request: None, False

    @contextmanager
    def serving(self):
        with self:
            threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
            yield self
            self.shutdown()
