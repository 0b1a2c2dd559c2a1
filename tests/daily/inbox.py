"""A server of the test's own on loopback, which takes alerts."""

import json
import math
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

SECRET = "hunter2token"


class Inbox(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.messages, self.refused = [], set()
        self.capacity = math.inf  # the messages that it takes before it fails

    def url(self, box="a"):
        return f"json://me:{SECRET}@127.0.0.1:{self.server_port}/{SECRET}/{box}"

    def lines(self, box="a"):
        return [line for name, text in self.messages if name == box for line in text.splitlines()]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent, server = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        box = sent.get("topic") or self.path[-1]
        is_refused = box in server.refused or len(server.messages) >= server.capacity
        if not is_refused:
            server.messages.append((box, sent["message"]))
        self.send_response(500 if is_refused else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def inbox(monkeypatch):
    pytest.importorskip("apprise")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Inbox() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
