"""A server of the test's own on loopback, which takes alerts."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

SECRET = "hunter2token"


class Inbox(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.messages, self.refused = [], set()

    def url(self, box="a"):
        return f"json://me:{SECRET}@127.0.0.1:{self.server_port}/{SECRET}/{box}"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, box = self.rfile.read(int(self.headers["Content-Length"])), self.path[-1]
        if box not in self.server.refused:
            self.server.messages.append((box, json.loads(body)["message"]))
        self.send_response(500 if box in self.server.refused else 200)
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
