import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple

import pytest

from autograder.cli import main
from autograder.platforms.canvas import api
from tests.term.canvas_server import TOKEN, Canvas


class Run(NamedTuple):
    status: int
    said: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, from `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([*map(str, arguments)])
        said = "".join(capsys.readouterr())
        assert TOKEN not in said and "s3cret" not in said
        return Run(status, said)

    return run


@pytest.fixture
def canvas(monkeypatch):
    monkeypatch.setenv("CANVAS_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(api, "PAUSES", [0, 0, 0])
    server = Canvas()
    for id_, name in enumerate(["Ada Sample", "Bo Example", "Cy Specimen"], 101):
        server.enrol(id_, name, sis_user_id=f"s{id_}", login_id=name.split()[0].lower())
    yield server
    server.close()
    assert not any(
        token for _, path, token in server.requests if "blobs" in path or "upload" in path
    )


@pytest.fixture
def serve(monkeypatch):
    """Starts a local git host, which by default asks for a login. Gives its URL and the logins."""
    monkeypatch.setenv("no_proxy", "*")
    servers, finished = [], threading.Event()

    def start(redirect=None, delay=0, status=401, kind="text/html", api=None):
        """`api` is the reply to a request with a token: a status, or GitHub's JSON."""
        logins = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if finished.wait(delay):
                    return
                if api and self.path.startswith("/api/v3/repos/"):
                    logins.append(self.headers["Authorization"])
                    self.send_response(api if isinstance(api, int) else 200)
                    self.end_headers()
                    self.wfile.write(json.dumps(api).encode())
                    return
                if login := self.headers["Authorization"]:
                    logins.append(base64.b64decode(login.split()[1]).decode())
                self.send_response(302 if redirect else 404 if login else status)
                self.send_header("Location", f"{redirect}{self.path}")
                self.send_header("WWW-Authenticate", 'Basic realm="git"')
                self.send_header("Content-Type", kind)
                self.end_headers()

        servers.append(server := HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        return f"http://127.0.0.1:{server.server_port}", logins

    yield start
    finished.set()
    for server in servers:
        server.shutdown()
        server.server_close()
